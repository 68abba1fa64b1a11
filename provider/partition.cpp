#include "partition.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "cnn/error.hpp"
#include "cnn/onnx.hpp"
#include "serialise.hpp"

namespace cnn::provider {
namespace {

/// What a tensor depends on, from least to most.
enum class Origin { constants, sizes, images };

struct Vertex {
  Ort::ConstNode node;
  std::vector<Ort::ConstValueInfo> inputs;  ///< Without the constants, but with its subgraphs' own.
  std::vector<Ort::ConstValueInfo> outputs;
  Origin origin = Origin::constants;
  bool follows_data = false;  ///< Its outputs' sizes may depend on values, and so may be 0.
  bool claimed = false;
  bool starts_anew = false;  ///< It shares no subgraph with the nodes that it reads.

  /// What is made from sizes alone, such as padding, has a length of 0 where none is needed.
  [[nodiscard]] bool may_make_nothing() const { return follows_data || origin == Origin::sizes; }
};

using Group = std::vector<std::size_t>;

/// A device has no float64, and no strings.
bool is_held_exactly(const Vertex& vertex) {
  const auto is_held = [](Ort::ConstValueInfo output) {
    constexpr std::array inner{ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16,
                               ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16};
    return type_at_edge(element_of(output)) || std::ranges::count(inner, element_of(output)) > 0;
  };
  return vertex.origin != Origin::images || std::ranges::all_of(vertex.outputs, is_held);
}

/// Starts by claiming every node of a known operator, and gives nodes up until what remains can
/// run.
class Partitioner {
 public:
  explicit Partitioner(Ort::ConstGraph graph) : graph_(graph) {
    const std::set<std::string> operators = onnx_operators();
    for (const Ort::ConstNode& node : graph.GetNodes()) {
      Vertex& vertex = vertices_.emplace_back(link(node));
      const std::string domain = node.GetDomain();
      const std::string prefix = domain.empty() || domain == "ai.onnx" ? "" : domain + ".";
      vertex.claimed = operators.contains(prefix + node.GetOperatorType()) &&
                       is_held_exactly(vertex) && node.GetEpName().empty();
    }
  }

  std::vector<std::vector<Ort::ConstNode>> settle() {
    // The cheap test comes first, since each node that it gives up moves the borders.
    while (give_up_bad_borders() || give_up_refused()) continue;
    std::vector<std::vector<Ort::ConstNode>> parts;
    for (const Group& group : groups()) parts.push_back(subgraph_of(group).nodes);
    return parts;
  }

 private:
  Vertex link(Ort::ConstNode node) {
    Vertex vertex{node};
    std::vector<Ort::ConstValueInfo> inputs = node.GetInputs();
    std::ranges::copy(node.GetImplicitInputs(), std::back_inserter(inputs));
    const std::string type = node.GetOperatorType();
    for (const Ort::ConstValueInfo& input : inputs) {
      if (input == nullptr || input.IsConstantInitializer()) continue;
      vertex.inputs.push_back(input);
      readers_[input.GetName()].push_back(vertices_.size());
      if (type == "CastLike" && &input != &inputs.front()) continue;  // It lends only its type.
      const std::optional<std::size_t> maker = maker_of(input);
      vertex.follows_data |= maker && vertices_[*maker].follows_data;
      vertex.origin = std::max(vertex.origin, maker ? vertices_[*maker].origin : Origin::images);
    }
    constexpr std::array counting{"Compress", "NonMaxSuppression", "NonZero", "Unique"};
    vertex.follows_data |=
        std::ranges::count(counting, type) > 0 && vertex.origin == Origin::images;
    if (type == "Shape" || type == "Size") vertex.origin = std::min(vertex.origin, Origin::sizes);
    for (const Ort::ConstValueInfo& output : node.GetOutputs()) {
      if (output == nullptr) continue;
      vertex.outputs.push_back(output);
      makers_[output.GetName()] = vertices_.size();
    }
    return vertex;
  }

  [[nodiscard]] std::optional<std::size_t> maker_of(Ort::ConstValueInfo value) const {
    const auto found = makers_.find(value.GetName());
    return found == makers_.end() ? std::nullopt : std::optional(found->second);
  }

  /// A session takes tensors whose first axis counts the images, and whose other axes hold
  /// something.
  [[nodiscard]] bool can_enter(Ort::ConstValueInfo value) const {
    const std::optional<ValueType> type = type_at_edge(element_of(value));
    if (!type) return false;
    const Sizes shape = value.TypeInfo().GetTensorTypeAndShapeInfo().GetShape();
    if (shape.size() < 2 || std::ranges::count(shape, 0) > 0) return false;
    const std::optional<std::size_t> maker = maker_of(value);
    if (!maker || !vertices_[*maker].may_make_nothing()) return true;
    // A detector's regions are a batch to the layers after them, but its lists of indices are none.
    return std::all_of(shape.begin() + (is_real(*type) ? 1 : 0), shape.end(),
                       [](std::int64_t size) { return size > 0; });
  }

  /// A node's stage counts how often the paths to it leave the claimed nodes. So no path between
  /// claimed nodes of one stage passes through ONNX Runtime's.
  [[nodiscard]] std::vector<int> stages() {
    std::vector<int> stage(vertices_.size());
    for (std::size_t index = 0; index < stage.size(); ++index) {
      for (const Ort::ConstValueInfo& input : vertices_[index].inputs) {
        const std::optional<std::size_t> maker = maker_of(input);
        if (!maker) continue;
        const bool leaves = vertices_[*maker].claimed &&
                            (!vertices_[index].claimed || vertices_[index].starts_anew);
        stage[index] = std::max(stage[index], stage[*maker] + (leaves ? 1 : 0));
      }
    }
    // What works out weights belongs with the one node that reads them.
    for (std::size_t index = stage.size(); index-- > 0;) {
      const Vertex& vertex = vertices_[index];
      if (vertex.origin != Origin::constants || vertex.outputs.size() != 1) continue;
      const Group& readers = readers_[vertex.outputs.front().GetName()];
      if (readers.size() == 1 && vertices_[readers.front()].claimed)
        stage[index] = stage[readers.front()];
    }
    return stage;
  }

  /// The claimed nodes of each stage, in connected parts.
  [[nodiscard]] std::vector<Group> groups() {
    const std::vector<int> stage = stages();
    std::vector<std::size_t> leaders(stage.size());
    std::iota(leaders.begin(), leaders.end(), 0);
    const auto leader_of = [&](std::size_t index) {
      while (leaders[index] != index) index = leaders[index] = leaders[leaders[index]];
      return index;
    };
    for (std::size_t index = 0; index < stage.size(); ++index) {
      for (const Ort::ConstValueInfo& input : vertices_[index].inputs) {
        const std::optional<std::size_t> maker = maker_of(input);
        if (maker && vertices_[index].claimed && vertices_[*maker].claimed &&
            stage[*maker] == stage[index])
          leaders[leader_of(index)] = leader_of(*maker);
      }
    }
    std::map<std::size_t, Group> by_leader;
    for (std::size_t index = 0; index < stage.size(); ++index) {
      if (vertices_[index].claimed) by_leader[leader_of(index)].push_back(index);
    }
    std::vector<Group> found(by_leader.size());
    std::ranges::transform(by_leader, found.begin(), [](const auto& each) { return each.second; });
    return found;
  }

  [[nodiscard]] bool enters(const Group& group, Ort::ConstValueInfo input) const {
    const std::optional<std::size_t> maker = maker_of(input);
    return !maker || !std::ranges::binary_search(group, *maker);
  }

  [[nodiscard]] bool leaves(const Group& group, Ort::ConstValueInfo output) {
    const auto is_outside = [&](std::size_t reader) {
      return !std::ranges::binary_search(group, reader);
    };
    return output.IsGraphOutput() || std::ranges::any_of(readers_[output.GetName()], is_outside);
  }

  [[nodiscard]] Subgraph subgraph_of(const Group& group) {
    Subgraph subgraph;
    std::set<std::string> entered;
    for (const std::size_t index : group) {
      subgraph.nodes.push_back(vertices_[index].node);
      for (const Ort::ConstValueInfo& input : vertices_[index].inputs) {
        if (enters(group, input) && entered.insert(input.GetName()).second)
          subgraph.inputs.push_back(input);
      }
      for (const Ort::ConstValueInfo& output : vertices_[index].outputs) {
        if (leaves(group, output)) subgraph.outputs.push_back(output);
      }
    }
    return subgraph;
  }

  Group at_bad_borders(const Group& group) {
    Group bad;
    for (const std::size_t index : group) {
      const Vertex& vertex = vertices_[index];
      const auto cannot_enter = [&](Ort::ConstValueInfo input) {
        return enters(group, input) && !can_enter(input);
      };
      const auto cannot_leave = [&](Ort::ConstValueInfo output) {
        return leaves(group, output) &&
               (vertex.origin != Origin::images || !type_at_edge(element_of(output)));
      };
      if (std::ranges::any_of(vertex.inputs, cannot_enter) ||
          std::ranges::any_of(vertex.outputs, cannot_leave))
        bad.push_back(index);
    }
    return bad;
  }

  Group refused(const Group& group) {
    if (accepted_.contains(group)) return {};
    std::set<std::string> labels;
    try {
      std::ranges::move(onnx_obstacles(serialise(graph_, subgraph_of(group))),
                        std::inserter(labels, labels.end()));
    } catch (const InputError&) {
      return group;
    } catch (const Ort::Exception&) {  // Such as a constant of strings.
      return group;
    }
    Group bad;
    std::ranges::copy_if(group, std::back_inserter(bad), [&](std::size_t index) {
      return labels.contains(label_of(vertices_[index].node));
    });
    if (bad.empty()) accepted_.insert(group);
    return bad;
  }

  /// These return whether they changed anything.
  bool give_up_bad_borders() {
    bool any = false;
    for (const Group& group : groups()) {
      for (const std::size_t index : at_bad_borders(group)) {
        vertices_[index].claimed = false;
        any = true;
      }
    }
    return any;
  }

  /// A node may be refused only for where earlier ones put the images, so it is tried without them.
  bool give_up_refused() {
    bool any = false;
    for (const Group& group : groups()) {
      for (const std::size_t index : refused(group)) {
        Vertex& vertex = vertices_[index];
        vertex.claimed = !std::exchange(vertex.starts_anew, true);
        any = true;
      }
    }
    return any;
  }

  Ort::ConstGraph graph_;
  std::vector<Vertex> vertices_;  ///< In topological order.
  std::map<std::string, std::size_t> makers_;
  std::map<std::string, Group> readers_;
  std::set<Group> accepted_;
};

}  // namespace

std::vector<std::vector<Ort::ConstNode>> partition(Ort::ConstGraph graph) {
  return Partitioner(graph).settle();
}

}  // namespace cnn::provider
