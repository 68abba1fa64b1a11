#include "io/onnx/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "graph/fold.hpp"
#include "io/file/file_error.hpp"
#include "io/file/foreign_files.hpp"
#include "io/file/input_file.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/model/metadata.hpp"
#include "io/model/scores.hpp"
#include "io/onnx/batch_tracker.hpp"
#include "io/onnx/inputs.hpp"
#include "io/onnx/node.hpp"
#include "io/onnx/obstacles.hpp"

namespace cnn::importer {
namespace {

constexpr int oldest_opset = 6;
constexpr std::string_view unknown_operator = "this operator is not supported";

/// Reads the nodes in turn. It goes on past one that it cannot run, so as to list them all.
class Translation {
 public:
  Translation(const OnnxFile& file, Builder& builder)
      : file_(&file),
        builder_(&builder),
        batch_(std::max(fixed_batch(file), 1)),
        values_(file.initialisers) {
    const Graph& graph = builder.graph();
    for (ValueId input = 0; graph.is_input(input); ++input)
      values_[graph.inputs[input].name] = value_of_input(graph, input);
    for (const NodeRecord& node : file.nodes)
      wanted_.insert(node.inputs.begin(), node.inputs.end());
    for (const PortRecord& output : file.outputs) wanted_.insert(output.name);
    wanted_.erase("");
  }

  void run() {
    Obstacles obstacles;
    for (const NodeRecord& node : file_->nodes) {
      try {
        translate(node);
      } catch (const InputError& error) {
        obstacles.add(node, error.what());
        lost_.insert(node.outputs.begin(), node.outputs.end());
      }
    }
    obstacles.require_none();
  }

  [[nodiscard]] BatchTracker track_batch() const {
    return {*file_, builder_->graph().inputs, values_, operators_};
  }

  [[nodiscard]] const Value& value_of(const std::string& name) const {
    if (!values_.contains(name)) fail("nothing makes {} before it is used", excerpt(name));
    return values_.at(name);
  }

 private:
  void translate(const NodeRecord& record) {
    if (!operators_.contains(record.type)) fail("{}", unknown_operator);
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
  if (file.outputs.empty()) fail("it has no output");
}

/// A layer's output that holds `output` in order.
ValueId place_in_order(Builder& builder, const Value& output) {
  const ValueId placed = builder.place_flat(output);
  return builder.graph().is_input(placed) ? builder.emit(Activation{}, {placed}) : placed;
}

/// Whether `layer` could be a classifier's head, over all of `output`.
bool is_head(const Layer& layer, const Value& output) {
  if (layer.clamp != Range{}) return false;
  if (std::holds_alternative<Softmax>(layer.operation))
    return layer.shape == Shape{output.size(), 1, 1};
  const auto* activation = std::get_if<Activation>(&layer.operation);
  return activation != nullptr && activation->kind == Activation::Kind::sigmoid &&
         long_axes(output.dims).size() <= 1;
}

/// A head stays the last layer, after any reordering, so that its input is the logits.
ValueId place_output(Builder& builder, const Value& output) {
  const Graph& graph = builder.graph();
  if (graph.is_input(output.stored) || !is_head(graph.layer_of(output.stored), output))
    return place_in_order(builder, output);
  const Layer head = graph.layer_of(output.stored);
  Value logits = output;
  logits.stored = head.inputs.front();
  const ValueId placed = place_in_order(builder, logits);
  return placed == logits.stored ? output.stored : builder.emit(head.operation, {placed});
}

/// Where a file fixes the batch, the operators have followed it themselves.
void describe_fixed_batch(GraphOutput& output, const Value& value, int batch) {
  if (batch > 1 && value.rank() > 0) {
    output.batch_axis = value.batch_axis;
    output.batch_run = count_between(value.dims, value.batch_axis, value.rank());
  } else if (value.rank() == 0 || value.dims.front() != 1) {
    output.batch_axis = -1;
  }
}

/// While a size is open: the inputs and the outputs as declared, and no layers.
Graph outline_of(const OnnxFile& file, std::vector<GraphInput> inputs) {
  const Operators operators = all_operators();
  Obstacles obstacles;
  for (const NodeRecord& node : file.nodes) {
    if (!operators.contains(node.type)) obstacles.add(node, unknown_operator);
  }
  obstacles.require_none();
  Graph graph{std::move(inputs)};
  for (const auto& [name, dims, type] : file.outputs)
    graph.outputs.push_back({0, name, dims, type});
  return graph;
}

Graph import_graph(const OnnxFile& file, const std::vector<Dims>& dims, Budget budget) {
  Graph graph{describe_inputs(file, dims)};
  const auto is_open = [](const GraphInput& input) { return count_of(input.dims) == 0; };
  if (std::ranges::any_of(graph.inputs, is_open)) return outline_of(file, graph.inputs);

  Builder builder(graph, budget);
  Translation translation(file, builder);
  translation.run();
  const int batch = fixed_batch(file);
  std::optional<BatchTracker> tracker;
  if (batch == 0) tracker = translation.track_batch();
  builder.begin_node("output");
  for (const PortRecord& port : file.outputs) {
    if (std::ranges::count(graph.outputs, port.name, &GraphOutput::name) > 0) continue;
    const Value& value = translation.value_of(port.name);
    if (value.constant) fail("its output {} does not depend on its input", excerpt(port.name));
    GraphOutput output{place_output(builder, value), port.name, value.dims, port.type};
    if (tracker) {
      tracker->describe(output);
    } else {
      describe_fixed_batch(output, value, batch);
    }
    graph.outputs.push_back(std::move(output));
  }
  return fold(graph);
}

Normalisation normalisation_of(const OnnxFile& file, const GraphInput& input) {
  const int channels = input.shape.channels > 0 ? input.shape.channels : 3;
  // A model that takes bytes does its own scaling.
  if (!is_real(input.type)) return {std::vector(channels, 0.F), std::vector(channels, 1.F)};
  return normalisation_in(file.metadata, channels)
      .value_or(Normalisation{std::vector(channels, 0.F), std::vector(channels, 255.F), true});
}

ModelData import_model(std::string bytes, const std::filesystem::path& path) {
  Budget budget;
  const auto file = std::make_shared<const OnnxFile>(parse_file(std::move(bytes), path, budget));
  check_outline(*file);
  ModelData model{.graph = import_graph(*file, {}, budget),
                  .onnx_files = file->side_files,
                  .metadata = file->metadata};
  model.onnx_files.push_back(path.string());
  model.normalisation = normalisation_of(*file, model.graph.inputs.front());
  if (model.graph.layers.empty()) {
    model.graph_for = [file, budget, path](const std::vector<Dims>& dims) {
      return within(fmt::format("{}, for an input of {}", path.string(), text_of(dims.front())),
                    [&] { return import_graph(*file, dims, budget); });
    };
  }
  choose_scores(model);
  model.check();
  return model;
}

}  // namespace
}  // namespace cnn::importer

cnn::ModelData cnn::read_onnx(const std::filesystem::path& path) {
  const InputFile file(path);
  refuse_foreign_model(file);
  std::string bytes = file.contents(std::numeric_limits<int>::max());
  return within(path.string(), [&] { return importer::import_model(std::move(bytes), path); });
}
