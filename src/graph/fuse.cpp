#include "graph/fuse.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "graph/bounds.hpp"
#include "graph/channel_order.hpp"
#include "graph/elementwise.hpp"

namespace cnn {
namespace {

/// Longer than any activation that exporters spell out. Each is compiled many times in a kernel.
constexpr std::size_t longest_list = 16;

bool is_bare_clamp(const Elementwise& step) {
  const auto* activation = std::get_if<Activation>(&step.operation);
  return activation != nullptr && activation->kind == Activation::Kind::identity;
}

/// Cheap enough to repeat for every tap that covers a value.
bool is_cheap(const Layer& layer) {
  const auto* activation = std::get_if<Activation>(&layer.operation);
  return std::holds_alternative<Scale>(layer.operation) ||
         (activation != nullptr && activation->kind == Activation::Kind::identity);
}

/// Whether it pools whole rows, whole columns or both.
bool pools_whole_axes(const Graph& graph, const Layer& layer) {
  const auto* pooling = std::get_if<Pooling>(&layer.operation);
  if (pooling == nullptr || pooling->window != Window{.size = pooling->window.size}) return false;
  const Shape input = graph.shape_of(layer.inputs.front());
  const auto [rows, columns] = pooling->window.size;
  return (rows == 1 || rows == input.height) && (columns == 1 || columns == input.width);
}

/// In a model with open sizes, the values that come of such pools alone, as a gate does. They are
/// as large as a map only where that is tiny, and are fused there as at any other size.
std::vector<bool> summaries_of(const Graph& graph) {
  std::vector<bool> summaries(graph.last() + 1);
  for (ValueId value = graph.first_layer(); graph.memo && value <= graph.last(); ++value) {
    const Layer& layer = graph.layer_of(value);
    const auto is_summary = [&](ValueId input) {
      return summaries[input] || (!graph.is_input(input) &&
                                  std::holds_alternative<Literal>(graph.layer_of(input).operation));
    };
    summaries[value] =
        pools_whole_axes(graph, layer) || (std::ranges::all_of(layer.inputs, is_summary) &&
                                           !std::holds_alternative<Resample>(layer.operation));
  }
  return summaries;
}

/// A convolution with the layers that it has taken in so far.
class Host {
 public:
  Host(const Graph& source, ValueId value) : layer_(source.layer_of(value)), members_{value} {
    if (const auto* dense = std::get_if<Dense>(&layer_.operation)) {
      const Shape input = source.shape_of(layer_.inputs.front());
      layer_.operation = Convolution{.outputs = dense->outputs,
                                     .window = {.size = {input.height, input.width}},
                                     .weights = dense->weights,
                                     .bias = dense->bias};
    }
    clamp_result(layer_.clamp);
    places_[value] = results();
  }

  [[nodiscard]] const std::vector<ValueId>& members() const { return members_; }
  [[nodiscard]] ValueId input() const { return layer_.inputs.front(); }
  [[nodiscard]] const Convolution& convolution() const {
    return std::get<Convolution>(layer_.operation);
  }

  /// Takes in a layer that reads a member, if one kernel can do both. `alone` says that no other
  /// layer waits for a member.
  bool append(ValueId value, const Layer& follower, bool alone) {
    if (!(alone && take_pool(follower)) && !take_elementwise(follower)) return false;
    places_[value] = results();
    members_.push_back(value);
    layer_.name += "+" + follower.name;
    layer_.calibrated = follower.calibrated;
    return true;
  }

  /// Takes in the layer that makes its input, if that works value by value on a map of its size.
  bool prepend(const Graph& source, const std::vector<bool>& summaries) {
    const Layer& leader = source.layer_of(input());
    std::optional<Elementwise> step = as_elementwise(leader);
    const auto main = std::ranges::find_if(leader.inputs, [&](ValueId value) {
      return source.shape_of(value) == leader.shape && summaries[value] == summaries[input()];
    });
    ElementwiseList& list = editable().prologue;
    if (!step || main == leader.inputs.end() || !has_room(list, leader)) return false;
    for (Elementwise::Operand& operand : step->operands) {
      const ValueId value = leader.inputs[operand.index];
      operand = value == *main ? Elementwise::Operand{} : read_tensor(value);
    }
    for (Elementwise& later : list) {
      for (Elementwise::Operand& operand : later.operands)
        operand.index += operand.is_tensor ? 0 : 1;
    }
    list.insert(list.begin(), std::move(*step));
    layer_.inputs.front() = *main;
    layer_.name = leader.name + "+" + layer_.name;
    return true;
  }

  /// The clamps that end the list become the layer's own, which kernels apply as they store.
  [[nodiscard]] Layer finished() const {
    Layer layer = layer_;
    ElementwiseList& list = std::get<Convolution>(layer.operation).epilogue;
    layer.clamp = {};
    while (!list.empty()) {
      layer.clamp = std::exchange(list.back().clamp, {}).then(layer.clamp);
      if (!is_bare_clamp(list.back()) || list.back().operands[0].index + 1 != std::ssize(list))
        break;
      list.pop_back();
    }
    return layer;
  }

 private:
  Convolution& editable() { return std::get<Convolution>(layer_.operation); }
  [[nodiscard]] int results() const { return static_cast<int>(convolution().epilogue.size()); }

  [[nodiscard]] bool has_room(const ElementwiseList& list, const Layer& other) const {
    return list.size() < longest_list &&
           layer_.inputs.size() + other.inputs.size() - 1 <= most_fused_inputs;
  }

  Elementwise::Operand read_tensor(ValueId value) {
    layer_.inputs.push_back(value);
    return {true, static_cast<int>(layer_.inputs.size()) - 1};
  }

  void clamp_result(Range clamp) {
    if (clamp != Range{})
      editable().epilogue.push_back({Activation{}, {{false, results()}}, clamp});
  }

  bool take_pool(const Layer& follower) {
    const auto* pooling = std::get_if<Pooling>(&follower.operation);
    if (pooling == nullptr || pooling->kind != Pooling::Kind::max ||
        pooling->window != halving_2x2 || follower.inputs.front() != members_.back() ||
        convolution().pooled || convolution().meets_infinity ||
        !is_monotone(convolution().epilogue)) {
      return false;
    }
    editable().pooled = true;
    layer_.shape = follower.shape;
    clamp_result(follower.clamp);
    return true;
  }

  bool take_elementwise(const Layer& follower) {
    std::optional<Elementwise> step = as_elementwise(follower);
    if (!step || follower.shape != layer_.shape || !has_room(convolution().epilogue, follower)) {
      return false;
    }
    for (Elementwise::Operand& operand : step->operands) {
      const ValueId value = follower.inputs[operand.index];
      operand = places_.contains(value) ? Elementwise::Operand{false, places_[value]}
                                        : read_tensor(value);
    }
    editable().epilogue.push_back(std::move(*step));
    return true;
  }

  Layer layer_;
  std::vector<ValueId> members_;   ///< The convolution and those after it, in the source graph.
  std::map<ValueId, int> places_;  ///< Of the members' results, in the epilogue.
};

class Fusion {
 public:
  Fusion(const Graph& source, Prologues prologues)
      : source_(source),
        reads_(source.count_readers()),
        readers_(reads_.size()),
        summaries_(summaries_of(source)),
        taken_(reads_.size()) {
    for (ValueId value = source.first_layer(); value <= source.last(); ++value) {
      for (const ValueId input : source.layer_of(value).inputs) readers_[input].push_back(value);
    }
    // The later of two convolutions takes their sum. Stored calibrations rely on that: they have
    // ranges only for the values that remain.
    for (ValueId value = source.last(); !source.is_input(value); --value) {
      const Operation& operation = source.layer_of(value).operation;
      if (!std::holds_alternative<Convolution>(operation) &&
          !std::holds_alternative<Dense>(operation))
        continue;
      const Host host = with_followers(value);
      for (const ValueId member : host.members()) taken_[member] = true;
      hosts_.emplace(host.members().back(), host);
    }
    for (auto& [last, host] : hosts_) take_leaders(host, prologues);
  }

  /// A host stands where its last member did, after all that its lists read.
  [[nodiscard]] FusedGraph result() const {
    FusedGraph fused{{.inputs = source_.inputs, .outputs = source_.outputs, .memo = source_.memo}};
    std::vector<ValueId> renamed(reads_.size());
    std::iota(renamed.begin(), renamed.end(), 0);
    fused.origins.assign(renamed.begin(), renamed.begin() + source_.first_layer());
    for (ValueId value = source_.first_layer(); value <= source_.last(); ++value) {
      if (taken_[value] && !hosts_.contains(value)) continue;
      Layer layer = taken_[value] ? hosts_.at(value).finished() : source_.layer_of(value);
      for (ValueId& input : layer.inputs) input = renamed[input];
      renamed[value] = fused.graph.append(std::move(layer));
      fused.origins.push_back(value);
    }
    for (GraphOutput& output : fused.graph.outputs) output.value = renamed[output.value];
    return fused;
  }

 private:
  /// The longest run of followers of which only the last is read from outside.
  [[nodiscard]] Host with_followers(ValueId convolution) const {
    Host host(source_, convolution);
    Host closed = host;
    std::set<ValueId> waiting;
    for (ValueId last = convolution; !source_.is_output(last);) {
      waiting.insert(readers_[last].begin(), readers_[last].end());
      if (waiting.empty()) break;
      last = waiting.extract(waiting.begin()).value();
      if (taken_[last] || summaries_[last] != summaries_[convolution] ||
          !host.append(last, source_.layer_of(last), waiting.empty()))
        break;
      if (waiting.empty()) closed = host;
    }
    return closed;
  }

  void take_leaders(Host& host, Prologues prologues) {
    const Window window = host.convolution().window;
    const bool pointwise = window.size == Extent{} && window.padding == Padding{};
    const bool allowed = pointwise ? prologues != Prologues::none
                                   : prologues == Prologues::up_to_3x3 && window.size.area() <= 9;
    if (!allowed || host.convolution().groups > 1) return;
    for (ValueId value = host.input();
         !source_.is_input(value) && !taken_[value] && reads_[value] == 1; value = host.input()) {
      const Layer& leader = source_.layer_of(value);
      if (!(pointwise || is_cheap(leader)) || !host.prepend(source_, summaries_)) return;
      taken_[value] = true;
    }
  }

  const Graph& source_;
  std::vector<int> reads_;
  std::vector<std::vector<ValueId>> readers_;
  std::vector<bool> summaries_;
  std::vector<bool> taken_;
  std::map<ValueId, Host> hosts_;  ///< By their last members.
};

/// Only the clamp of a rounding remains, and not even that if its input is stored on its steps.
FusedGraph without_roundings(const Graph& source) {
  return rewritten(source, [&](ValueId value, Layer& layer, Graph& made) -> std::optional<ValueId> {
    if (as_activation(layer, Activation::Kind::quantise) == nullptr || source.is_output(value))
      return {};
    const ValueId input = layer.inputs.front();
    if (const auto& stored = made.calibrated(input);
        stored != layer.calibrated || stored != layer.clamp) {
      layer.operation = Activation{};
      return {};
    }
    // Fusion may never store it, and a model may rely on saturation for its ReLU.
    if (!made.is_input(input))
      made.layer_of(input).clamp = made.layer_of(input).clamp.then(layer.clamp);
    return input;
  });
}

/// Sums that are rounded at once are those of integers, and must be exact. The algorithms that keep
/// an infinity to its own sums add up just the terms, so they are.
Graph with_plain_sums_marked(Graph graph) {
  graph = with_infinities_marked(std::move(graph));
  for (const Layer& layer : graph.layers) {
    if (as_activation(layer, Activation::Kind::round) == nullptr ||
        graph.is_input(layer.inputs.front()))
      continue;
    if (auto* convolution =
            std::get_if<Convolution>(&graph.layer_of(layer.inputs.front()).operation))
      convolution->meets_infinity = true;
  }
  return graph;
}

}  // namespace

FusedGraph fuse(const Graph& source, Prologues prologues, bool in_int8, int channel_growth) {
  // Bytes hold no infinity, and stored ranges are for the values that remain without the marks.
  FusedGraph made =
      with_channel_orders(in_int8 ? source : with_plain_sums_marked(source), channel_growth);
  if (in_int8) made = composed(made, without_roundings(made.graph));
  return composed(made, Fusion(made.graph, prologues).result());
}

FusedGraph fuse_up_to_relus(Graph source) {
  const std::size_t outputs = source.outputs.size();
  for (ValueId value = source.first_layer(); value <= source.last(); ++value) {
    if (source.layer_of(value).clamp == relu) source.outputs.push_back({value});
  }
  FusedGraph fused = fuse(source, Prologues::none);
  fused.graph.outputs.resize(outputs);
  return fused;
}

}  // namespace cnn
