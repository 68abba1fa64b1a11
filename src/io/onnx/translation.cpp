#include "io/onnx/translation.hpp"

#include "core/fail.hpp"
#include "core/file_error.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/onnx/control_flow.hpp"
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

/// Ends the unrolling of a node whose body reads what is lost.
struct ReadsWhatIsLost : std::exception {};

}  // namespace

Translation::Translation(const OnnxFile& file, Builder& builder)
    : file_(&file), builder_(&builder), in_halves_(computes_in_halves(file)), tensors_(file) {
  if (const int images = importer::fixed_batch(file); images > 1) fixed_.emplace(images);
  const Graph& graph = builder.graph();
  for (ValueId input = 0; graph.is_input(input); ++input) {
    Value value = value_of_input(graph, input);
    value.onnx_type = file.inputs[input].onnx_type;
    tensors_.set(graph.inputs[input].name, std::move(value));
  }
  for (const NodeRecord& node : file.nodes) {
    try {
      if (translate(node, node)) continue;
    } catch (const InputError& error) {
      obstacles_.add(node, error.what());
    }
    lost_.insert(node.outputs.begin(), node.outputs.end());
  }
}

BatchTracker Translation::track_batch() const {
  return {translated_, tensors_, builder_->graph(), file_->opset};
}

const Value& Translation::value_of(const std::string& name) const {
  const Value* value = tensors_.find(name);
  if (value == nullptr) fail("nothing makes {} before it is used", excerpt(name));
  return *value;
}

bool Translation::is_computed(const std::string& name) const {
  const Value* value = tensors_.find(name);
  return value != nullptr && !value->constant;
}

bool Translation::translate(const NodeRecord& record, const NodeRecord& outer) {
  if (is_control_flow(record)) return translate_bodies(record, outer);
  row_of(record);
  Node node{record, {}, *builder_, file_->opset, in_halves_};
  node.inputs.reserve(record.inputs.size());
  for (const std::string& name : record.inputs) {
    if (name.empty()) {
      node.inputs.emplace_back();
    } else if (!lost_.empty() && lost_.contains(name)) {
      return false;
    } else {
      node.inputs.emplace_back(value_of(name));
    }
  }
  builder_->begin_node(record.name);
  std::vector<Value> outputs = fixed_ ? fixed_->read(node) : outputs_of(node);
  if (record.outputs.size() == 1) norms_.follow(node, outputs.front());
  for (std::size_t index = 0; index < record.outputs.size(); ++index) {
    if (!record.is_read(index)) continue;
    if (index >= outputs.size()) fail("its output {} is not supported", index + 1);
    if (Value& output = outputs[index]; output.size() == 0 && !output.constant) {
      // It holds nothing that depends on the image.
      output.constant = node.computed(output.dims, output.is_integral(), {}).constant;
    }
    tensors_.set(record.outputs[index], std::move(outputs[index]));
  }
  if (!record.inputs.empty()) translated_.push_back({&record, &outer});
  return true;
}

bool Translation::translate_bodies(const NodeRecord& record, const NodeRecord& outer) {
  const auto take = [&](NodeRecord part) {
    if (unrolled_.size() == limits::onnx_nodes)
      fail("unrolled, its nodes are past the limit of {}", limits::onnx_nodes);
    const NodeRecord& kept = unrolled_.emplace_back(std::move(part));
    const std::string place = fmt::format("{:.200} ({:.80})", kept.name, kept.type);
    if (!within(place, [&] { return translate(kept, outer); })) throw ReadsWhatIsLost();
  };
  const auto look_up = [&](const std::string& name) -> const Value& {
    if (lost_.contains(name)) throw ReadsWhatIsLost();
    return value_of(name);
  };
  try {
    std::vector<std::string> deciders = unroll(record, {take, look_up});
    translated_.push_back({&record, &outer, std::move(deciders)});
  } catch (const ReadsWhatIsLost&) {
    return false;
  }
  return true;
}

}  // namespace cnn::importer
