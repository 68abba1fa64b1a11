#include "io/onnx/translation.hpp"

#include "core/fail.hpp"
#include "io/file/text.hpp"
#include "io/onnx/inputs.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

bool computes_in_halves(const OnnxFile& file) {
  return std::ranges::any_of(file.nodes, [&](const NodeRecord& node) {
    const bool multiplies =
        node.type.starts_with("Conv") || node.type == "Gemm" || node.type == "MatMul";
    if (!multiplies || node.inputs.size() < 2) return false;
    const auto weights = file.initialisers.find(node.inputs[1]);
    return weights != file.initialisers.end() && is_half_type(weights->second.onnx_type);
  });
}

/// A node of constants alone is worked out once for all sizes.
std::vector<Value> outputs_of(const Node& node) {
  const Operator& read = all_operators().at(node.record.type).read;
  const auto is_fixed = [](const std::optional<Value>& input) { return !input || input->constant; };
  if (node.inputs.empty() || node.record.outputs.size() != 1 ||
      !std::ranges::all_of(node.inputs, is_fixed))
    return read(node);
  return {node.builder.budget().once(node.key("output"), [&] { return read(node).front(); })};
}

}  // namespace

Translation::Translation(const OnnxFile& file, Builder& builder)
    : file_(&file),
      builder_(&builder),
      batch_(std::max(fixed_batch(file), 1)),
      in_halves_(computes_in_halves(file)),
      values_(file.initialisers) {
  const Graph& graph = builder.graph();
  for (ValueId input = 0; graph.is_input(input); ++input) {
    Value& value = values_[graph.inputs[input].name] = value_of_input(graph, input);
    value.onnx_type = file.inputs[input].onnx_type;
  }
  for (const NodeRecord& node : file.nodes) wanted_.insert(node.inputs.begin(), node.inputs.end());
  for (const PortRecord& output : file.outputs) wanted_.insert(output.name);
  wanted_.erase("");

  for (const NodeRecord& node : file.nodes) {
    try {
      translate(node);
    } catch (const InputError& error) {
      obstacles_.add(node, error.what());
      lost_.insert(node.outputs.begin(), node.outputs.end());
    }
  }
}

BatchTracker Translation::track_batch() const {
  return {*file_, builder_->graph().inputs, values_};
}

const Value& Translation::value_of(const std::string& name) const {
  if (!values_.contains(name)) fail("nothing makes {} before it is used", excerpt(name));
  return values_.at(name);
}

bool Translation::is_computed(const std::string& name) const {
  return values_.contains(name) && !values_.at(name).constant;
}

void Translation::translate(const NodeRecord& record) {
  if (!all_operators().contains(record.type)) fail("{}", unknown_operator);
  Node node{record, {}, *builder_, file_->opset, batch_, in_halves_};
  for (const std::string& name : record.inputs) {
    if (name.empty()) {
      node.inputs.emplace_back();
    } else if (lost_.contains(name)) {
      return lost_.insert(record.outputs.begin(), record.outputs.end());
    } else {
      node.inputs.emplace_back(value_of(name));
    }
  }
  builder_->begin_node(record.name);
  const std::vector<Value> outputs = outputs_of(node);
  for (std::size_t index = 0; index < record.outputs.size(); ++index) {
    if (!wanted_.contains(record.outputs[index])) continue;
    if (index >= outputs.size()) fail("its output {} is not supported", index + 1);
    if (outputs[index].size() == 0 && !outputs[index].constant) fail("its output is empty");
    values_[record.outputs[index]] = outputs[index];
  }
}

}  // namespace cnn::importer
