#include "io/onnx/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "graph/check.hpp"
#include "graph/fold.hpp"
#include "graph/limits.hpp"
#include "io/file/file_error.hpp"
#include "io/file/input_file.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/labels/class_names.hpp"
#include "io/onnx/image_input.hpp"
#include "io/onnx/node.hpp"

namespace cnn::importer {
namespace {

constexpr int oldest_opset = 7;  ///< Where NumPy's broadcasting came in.

Operators all_operators() {
  Operators operators = constant_operators();
  operators.merge(elementwise_operators());
  operators.merge(gather_operators());
  operators.merge(matrix_operators());
  operators.merge(movement_operators());
  operators.merge(window_operators());
  return operators;
}

/// Reads the nodes in turn. It goes on past one that it cannot run, so as to list them all.
class Translation {
 public:
  Translation(const OnnxFile& file, const ImageInput& input, Builder& builder)
      : file_(&file), builder_(&builder), batch_(input.batch), values_(file.initialisers) {
    values_[file.inputs.front().name] = input.value;
    for (const NodeRecord& node : file.nodes)
      wanted_.insert(node.inputs.begin(), node.inputs.end());
    wanted_.insert(file.outputs.begin(), file.outputs.end());
    wanted_.erase("");
  }

  Value run() {
    std::vector<std::string> refusals;
    for (const NodeRecord& node : file_->nodes) {
      try {
        translate(node);
      } catch (const InputError& error) {
        refusals.push_back(
            fmt::format("\n  {:.200} ({:.80}): {}", node.name, node.type, error.what()));
        lost_.insert(node.outputs.begin(), node.outputs.end());
      }
    }
    if (!refusals.empty()) {
      fail("{} of its nodes cannot run:{}", refusals.size(), fmt::join(refusals, ""));
    }
    return value_of(file_->outputs.front());
  }

 private:
  [[nodiscard]] const Value& value_of(const std::string& name) const {
    if (!values_.contains(name)) fail("nothing makes {} before it is used", excerpt(name));
    return values_.at(name);
  }

  void translate(const NodeRecord& record) {
    if (!operators_.contains(record.type)) fail("this operator is not supported");
    Node node{record, {}, *builder_, file_->opset, batch_};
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
    const std::vector<Value> outputs = operators_.at(record.type)(node);
    for (std::size_t index = 0; index < record.outputs.size(); ++index) {
      if (!wanted_.contains(record.outputs[index])) continue;
      if (index >= outputs.size()) fail("its output {} is not supported", index + 1);
      if (outputs[index].size() == 0 && !outputs[index].constant) fail("its output is empty");
      values_[record.outputs[index]] = outputs[index];
    }
  }

  const OnnxFile* file_;
  Builder* builder_;
  int batch_;
  Operators operators_ = all_operators();
  std::map<std::string, Value> values_;
  std::set<std::string> wanted_;
  std::set<std::string> lost_;  ///< Outputs of refused nodes, and what depends on them.
};

void check_outline(const OnnxFile& file) {
  if (file.opset < oldest_opset) {
    fail("it uses opset {}; export it with opset {} or later", file.opset, oldest_opset);
  }
  if (file.nodes.size() > limits::onnx_nodes) {
    fail("its {} nodes are past the limit of {}", file.nodes.size(), limits::onnx_nodes);
  }
  if (file.outputs.size() != 1) {
    fail("expected one output, found {}: {:.400}", file.outputs.size(),
         fmt::format("{}", fmt::join(file.outputs, ", ")));
  }
}

/// Whether `output` is a softmax over all of its values.
bool is_probabilities(const Graph& graph, const Value& output) {
  if (graph.is_input(output.stored)) return false;
  const Layer& last = graph.layer_of(output.stored);
  return std::holds_alternative<Softmax>(last.operation) &&
         last.shape == Shape{output.size(), 1, 1};
}

/// A layer's output that holds `output` in order.
ValueId place_output(Builder& builder, const Value& output) {
  const ValueId placed = builder.place_flat(output);
  return builder.graph().is_input(placed) ? builder.emit(Activation{}, {placed}) : placed;
}

/// Gives the graph two outputs: the file's own, then the logits, which may be the same value.
void add_outputs(Builder& builder, const std::string& name, Value output) {
  if (output.constant) fail("its output does not depend on its input");
  if (output.batch_axis != 0) fail("its output does not have the batch as its first axis");
  Graph& graph = builder.graph();
  builder.begin_node("output");
  std::optional<Operation> softmax;
  if (is_probabilities(graph, output)) {
    softmax = graph.layer_of(output.stored).operation;
    output.stored = graph.layer_of(output.stored).inputs.front();
  }
  const ValueId logits = place_output(builder, output);
  graph.outputs = {{softmax ? builder.emit(*softmax, {logits}) : logits, name, output.dims},
                   {logits}};
}

ModelData import_model(const OnnxFile& file, Budget& budget) {
  check_outline(file);
  const ImageInput input = find_image_input(file);
  check_shape(input.shape);
  if (input.shape.channels > limits::side) fail("an input may have {} channels", limits::side);

  // A model that takes bytes does its own scaling.
  const bool takes_bytes = file.inputs.front().bytes;
  const auto per_channel = [&](float value) { return std::vector(input.shape.channels, value); };
  Graph graph{{{input.shape,
                {},
                file.inputs.front().name,
                input.value.dims,
                input.value.view != View::whole(input.shape.size())}}};
  Builder builder(graph, budget);
  add_outputs(builder, file.outputs.front(), Translation(file, input, builder).run());

  ModelData model{fold(graph), {per_channel(0), per_channel(takes_bytes ? 1 : 255), !takes_bytes}};
  model.logits = model.graph.outputs.back().value;
  model.graph.outputs.pop_back();
  model.class_names = numbered_classes(model.graph.shape_of(model.logits).size());
  model.onnx_files = file.side_files;
  model.check();
  return model;
}

}  // namespace
}  // namespace cnn::importer

cnn::ModelData cnn::read_onnx(const std::filesystem::path& path) {
  std::string bytes = InputFile(path).contents(std::numeric_limits<int>::max());
  ModelData model = within(path.string(), [&] {
    importer::Budget budget;
    const auto folder = std::filesystem::absolute(path).parent_path();
    return importer::import_model(importer::parse_file(std::move(bytes), folder, budget), budget);
  });
  model.onnx_files.push_back(path.string());
  return model;
}
