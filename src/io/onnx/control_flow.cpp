#include "io/onnx/control_flow.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "io/onnx/node.hpp"

namespace cnn::importer {
namespace {

using TensorNames = std::vector<std::string>;
using Renaming = std::map<std::string, std::string>;

void rename(TensorNames& names, const Renaming& renaming) {
  for (std::string& name : names) {
    if (const auto found = renaming.find(name); found != renaming.end()) name = found->second;
  }
}

/// Bodies within it read the tensors around them too.
void rename_inputs(NodeRecord& node, const Renaming& renaming) {
  rename(node.inputs, renaming);
  for (auto& [name, attribute] : node.attributes) {
    const auto* shared = std::get_if<std::shared_ptr<const Body>>(&attribute);
    if (shared == nullptr) continue;
    Body body = **shared;
    Renaming outer = renaming;
    for (const std::string& input : body.inputs) outer.erase(input);
    for (NodeRecord& inner : body.nodes) {
      rename_inputs(inner, outer);
      for (const std::string& output : inner.outputs) outer.erase(output);
    }
    rename(body.outputs, outer);
    attribute = std::make_shared<const Body>(std::move(body));
  }
}

class Unrolling {
 public:
  Unrolling(const NodeRecord& node, const NodeSink& sink)
      : node_(&node),
        sink_(&sink),
        prefix_(node.outputs.empty() ? node.name : node.outputs.front()) {}

  TensorNames of_if() {
    if (node_->inputs.size() != 1) fail("it takes one condition");
    const Value& condition = single_value(node_->inputs.front(), "condition");
    if (condition.constant) {
      const char* branch = condition.at(0) != 0 ? "then_branch" : "else_branch";
      give(inlined(body_named(branch), branch, {}));
      return node_->inputs;
    }
    const TensorNames chosen = inlined(body_named("then_branch"), "then_branch", {});
    const TensorNames others = inlined(body_named("else_branch"), "else_branch", {});
    const std::string truth = added("Squeeze", node_->inputs);
    TensorNames results;
    for (std::size_t index = 0; index < std::min(chosen.size(), others.size()); ++index) {
      const Dims& one = sink_->value_of(chosen[index]).dims;
      const Dims& other = sink_->value_of(others[index]).dims;
      if (one != other)
        fail("the data decide between its branches, which give {} and {}", text_of(one),
             text_of(other));
      results.push_back(added("Where", {truth, chosen[index], others[index]}));
    }
    give(results);
    return {};
  }

  TensorNames of_loop() {
    const Body& body = body_named("body");
    const TensorNames& inputs = node_->inputs;
    if (inputs.size() < 2 || body.inputs.size() != inputs.size() ||
        body.outputs.size() + 1 < inputs.size())
      fail("its body does not suit its inputs");
    const std::size_t carried = inputs.size() - 2;
    // The number of the turn, the condition, and then the carried values.
    TensorNames state = inputs;
    if (state[1].empty()) state[1] = constant(1, onnx_type::boolean);
    std::vector<TensorNames> scans(body.outputs.size() - 1 - carried);
    for (int turn = 0; goes_on(turn, state[1]); ++turn) {
      state[0] = constant(turn, onnx_type::int64);
      const TensorNames results = inlined(body, std::to_string(turn), state);
      std::copy_n(results.begin(), 1 + carried, state.begin() + 1);
      for (std::size_t scan = 0; scan < scans.size(); ++scan)
        scans[scan].push_back(
            added("Unsqueeze", {results[1 + carried + scan]}, "axes", whole_constants({0})));
    }
    TensorNames results(state.begin() + 2, state.end());
    for (const TensorNames& turns : scans) {
      if (turns.empty()) fail("it makes no turn, so its outputs are empty");
      results.push_back(added("Concat", turns));
    }
    give(results);
    return deciders_;
  }

 private:
  [[nodiscard]] const Body& body_named(const std::string& name) const {
    const auto found = node_->attributes.find(name);
    const auto* body = found == node_->attributes.end()
                           ? nullptr
                           : std::get_if<std::shared_ptr<const Body>>(&found->second);
    if (body == nullptr) fail("its {} is missing", name);
    return **body;
  }

  [[nodiscard]] const Value& single_value(const std::string& name, const char* what) const {
    const Value& value = sink_->value_of(name);
    if (value.size() != 1) fail("its {} holds {} values, not one", what, value.size());
    return value;
  }

  double decider(const std::string& name, const char* what) {
    const Value& value = single_value(name, what);
    if (!value.constant) fail("its {} depends on the data", what);
    deciders_.push_back(name);
    return value.at(0);
  }

  /// A loop that is given no condition does not heed that of its body.
  bool goes_on(int turn, const std::string& condition) {
    const TensorNames& inputs = node_->inputs;
    if (!inputs[0].empty() && turn >= decider(inputs[0], "number of turns")) return false;
    if (!inputs[1].empty() && decider(condition, "condition") == 0) return false;
    if (std::cmp_equal(turn, limits::layers))
      fail("its turns are past the limit of {}", limits::layers);
    return true;
  }

  /// Returns the names of the body's outputs.
  TensorNames inlined(const Body& body, const std::string& part, const TensorNames& inputs) {
    if (body.inputs.size() != inputs.size()) fail("its {} must have no inputs", part);
    Renaming renaming;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      renaming[body.inputs[index]] = inputs[index];
    for (NodeRecord node : body.nodes) {
      rename_inputs(node, renaming);
      node.name = fmt::format("{}/{}/{}", node_->name, part, node.name);
      for (std::string& output : node.outputs) {
        if (output.empty()) continue;
        std::string& renamed = renaming[output];
        output = renamed = fmt::format("{}/{}/{}", prefix_, part, output);
      }
      sink_->translate(std::move(node));
    }
    TensorNames outputs = body.outputs;
    rename(outputs, renaming);
    return outputs;
  }

  /// Returns the name of the node's output.
  std::string added(const char* type, TensorNames inputs, const char* attribute = nullptr,
                    const Value& value = {}) {
    const std::string output = fmt::format("{}/{}#{}", prefix_, type, ++added_);
    NodeRecord node{node_->name, type, std::move(inputs), {output}};
    if (attribute != nullptr) node.attributes[attribute] = value;
    sink_->translate(std::move(node));
    return output;
  }

  std::string constant(int number, int type) {
    return added("Constant", {}, "value", with_type(whole_constant(number), type));
  }

  void give(const TensorNames& results) {
    const TensorNames& outputs = node_->outputs;
    if (results.size() < outputs.size())
      fail("its body gives {} of its {} outputs", results.size(), outputs.size());
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (node_->is_read(index))
        sink_->translate({node_->name, "Identity", {results[index]}, {outputs[index]}});
    }
  }

  const NodeRecord* node_;
  const NodeSink* sink_;
  std::string prefix_;  ///< Of the names of its tensors. Those of nodes need not be unique.
  int added_ = 0;
  TensorNames deciders_;
};

}  // namespace

bool is_control_flow(const NodeRecord& node) { return node.type == "If" || node.type == "Loop"; }

std::vector<std::string> unroll(const NodeRecord& node, const NodeSink& sink) {
  Unrolling unrolling(node, sink);
  return node.type == "If" ? unrolling.of_if() : unrolling.of_loop();
}

}  // namespace cnn::importer
