#include "io/onnx/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <span>

#include "cnn/onnx.hpp"
#include "core/file_error.hpp"
#include "graph/fold.hpp"
#include "graph/projections.hpp"
#include "io/file/foreign_files.hpp"
#include "io/file/input_file.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/model/metadata.hpp"
#include "io/model/scores.hpp"
#include "io/onnx/control_flow.hpp"
#include "io/onnx/inputs.hpp"
#include "io/onnx/lengths.hpp"
#include "io/onnx/operators.hpp"
#include "io/onnx/translation.hpp"

namespace cnn::importer {
namespace {

constexpr int oldest_opset = 6;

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
  const Graph& graph = builder.graph();
  if (!graph.is_input(placed)) return placed;
  const Shape shape = graph.shape_of(placed);
  if (graph.domain_of(placed) == Domain::integer)
    return builder.emit(Rearrange{shape, View::whole(shape.size())}, {placed});
  return builder.emit(Activation{}, {placed});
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
  if (varying_axis(output) >= 0) return place_with_length(builder, output);
  const Graph& graph = builder.graph();
  if (graph.is_input(output.stored) || !is_head(graph.layer_of(output.stored), output))
    return place_in_order(builder, output);
  const Layer head = graph.layer_of(output.stored);
  Value logits = output;
  logits.stored = head.inputs.front();
  const ValueId placed = place_in_order(builder, logits);
  return placed == logits.stored ? output.stored : builder.emit(head.operation, {placed});
}

void describe_fixed_batch(GraphOutput& output, const FixedBatch* several) {
  if (several != nullptr) {
    set_place(output, several->place_of(output.name));
  } else if (output.dims.empty() || output.dims.front() != 1) {
    output.batch_axis = -1;
  }
}

bool has_open_size(const std::vector<GraphInput>& inputs) {
  return std::ranges::any_of(inputs,
                             [](const GraphInput& input) { return count_of(input.dims) == 0; });
}

/// While a size is open: the inputs and the outputs as declared, and no layers.
Graph outline_of(const OnnxFile& file, Graph graph) {
  const Operators& operators = all_operators();
  Obstacles obstacles;
  for (const NodeRecord& node : file.nodes) {
    if (!operators.contains(node.type) && !is_control_flow(node))
      obstacles.add(node, unknown_operator);
  }
  obstacles.require_none();
  for (const PortRecord& port : file.outputs)
    graph.outputs.push_back({0, port.name, port.dims, port.type});
  return graph;
}

/// An output, and the name that the caller knows it by.
struct Wanted {
  std::string tensor;
  std::string name;
  ValueType type = ValueType::float32;
};

/// The inner tensors that `names` ask for, in the file's order, and then its own outputs. A node's
/// name stands for its first output.
std::vector<Wanted> wanted_outputs(const OnnxFile& file, const Translation& translation,
                                   const std::vector<std::string>& names) {
  const std::set<std::string, std::less<>> asked(names.begin(), names.end());
  std::vector<Wanted> wanted;
  const auto add = [&](const std::string& tensor, const std::string& name) {
    if (!translation.is_computed(tensor) ||
        std::ranges::count(file.outputs, name, &PortRecord::name) > 0)
      return;
    const Value& value = translation.value_of(tensor);
    const ValueType whole =
        type_of(value) == onnx_type::boolean ? ValueType::boolean : ValueType::int64;
    wanted.push_back({tensor, name, value.holds_integers ? whole : ValueType::float32});
  };
  const std::span searched(file.nodes.begin(), names.empty() ? 0 : file.nodes.size());
  std::set<std::string_view> tensors;
  for (const NodeRecord& node : searched) tensors.insert(node.outputs.begin(), node.outputs.end());
  for (const NodeRecord& node : searched) {
    for (const std::string& tensor : node.outputs) {
      if (asked.contains(tensor) || asked.contains(all_layers)) add(tensor, tensor);
    }
    if (asked.contains(node.name) && !tensors.contains(node.name) && !node.outputs.empty())
      add(node.outputs.front(), node.name);
  }
  for (const PortRecord& port : file.outputs) wanted.push_back({port.name, port.name, port.type});
  return wanted;
}

Graph import_graph(const OnnxFile& file, const std::vector<Dims>& dims,
                   const std::vector<std::string>& inner, Budget budget) {
  Graph graph{.inputs = describe_inputs(file, dims), .memo = budget.memo};
  if (has_open_size(graph.inputs)) return outline_of(file, graph);

  Builder builder(graph, budget);
  const Translation translation(file, builder);
  translation.obstacles().require_none();
  std::optional<BatchTracker> tracker;
  if (fixed_batch(file) == 0) tracker = translation.track_batch();
  builder.begin_node("output");
  std::set<std::string> named;
  for (const auto& [tensor, name, type] : wanted_outputs(file, translation, inner)) {
    if (!named.insert(name).second) continue;
    const Value& value = translation.value_of(tensor);
    if (value.constant) fail("its output {} does not depend on its input", excerpt(name));
    GraphOutput output{place_output(builder, value), tensor, value.dims, type};
    if (tracker) {
      tracker->describe(output);
    } else {
      describe_fixed_batch(output, translation.fixed_batch());
    }
    output.name = name;
    output.varying_axis = varying_axis(value);
    if (output.varying_axis >= 0) {
      output.batch_axis = -1;
      output.obstacle =
          fmt::format("the length of its output {} depends on the image", excerpt(name));
    }
    graph.outputs.push_back(std::move(output));
  }
  Graph folded = with_projections_joined(fold(builder.finished()));
  if (budget.memo) budget.memo->forget_unused();
  return folded;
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
  if (has_open_size(describe_inputs(*file))) budget.memo = std::make_shared<Memo>();
  ModelData model{.graph = import_graph(*file, {}, {}, budget),
                  .onnx_files = file->side_files,
                  .metadata = file->metadata};
  if (!path.empty()) model.onnx_files.push_back(path.string());
  model.normalisation = normalisation_of(*file, model.graph.inputs.front());
  model.graph_for = [file, budget, name = path.empty() ? "the model" : path.string()](
                        const std::vector<Dims>& dims, const std::vector<std::string>& inner) {
    return within(fmt::format("{}, for an input of {}", name, text_of(dims.front())),
                  [&] { return import_graph(*file, dims, inner, budget); });
  };
  choose_scores(model);
  model.check();
  return model;
}

/// A sequence is unrolled into a limited number of layers, and a volume into a limited number of
/// rows.
bool takes_only_small_sizes(const NodeRecord& node, const Translation& translation) {
  if (node.type == "RNN" || node.type == "GRU" || node.type == "LSTM") return true;
  return node.type.find("Conv") != std::string::npos && !node.inputs.empty() &&
         translation.is_computed(node.inputs.front()) &&
         translation.value_of(node.inputs.front()).rank() == 5;
}

/// A model cannot give a constant, and a node may make one though it reads the input, as CastLike
/// does.
std::vector<std::string> makers_of_constant_outputs(const OnnxFile& file,
                                                    const Translation& translation) {
  std::set<std::string> constant;
  for (const PortRecord& port : file.outputs) {
    if (translation.value_of(port.name).constant) constant.insert(port.name);
  }
  const auto is_constant = [&](const std::string& name) { return constant.contains(name); };
  std::vector<std::string> makers;
  for (const NodeRecord& node : file.nodes) {
    if (std::ranges::any_of(node.outputs, is_constant)) makers.push_back(node.name);
  }
  return makers;
}

std::vector<std::string> obstacles_at(const OnnxFile& file, int open_size, Budget budget) {
  std::vector<Dims> dims;
  for (const PortRecord& input : file.inputs)
    std::ranges::replace(dims.emplace_back(input.dims), 0, open_size);
  Graph graph{describe_inputs(file, dims)};
  Builder builder(graph, budget);
  const Translation translation(file, builder);
  std::vector<std::string> refused = translation.obstacles().nodes();
  if (refused.empty()) refused = makers_of_constant_outputs(file, translation);
  if (has_open_size(describe_inputs(file))) {
    for (const NodeRecord& node : file.nodes) {
      if (takes_only_small_sizes(node, translation)) refused.push_back(node.name);
    }
  }
  return refused.empty() && fixed_batch(file) == 0 ? translation.track_batch().mixers() : refused;
}

}  // namespace
}  // namespace cnn::importer

namespace cnn {

ModelData read_onnx(const std::filesystem::path& path) {
  const InputFile file(path);
  refuse_foreign_model(file);
  std::string bytes = file.contents(std::numeric_limits<int>::max());
  return within(path.string(), [&] { return importer::import_model(std::move(bytes), path); });
}

ModelData parse_onnx(std::string bytes) { return importer::import_model(std::move(bytes), {}); }

std::set<std::string> onnx_operators() {
  std::set<std::string> names;
  for (const auto& [name, row] : importer::all_operators()) names.insert(name);
  return names;
}

std::vector<std::string> onnx_obstacles(std::string bytes) {
  using namespace importer;
  Budget budget;
  const OnnxFile file = parse_file(std::move(bytes), {}, budget);
  check_outline(file);
  std::vector<std::string> fewest = obstacles_at(file, 64, budget);
  const bool is_open = has_open_size(describe_inputs(file));
  for (const int size : {224, 640, 48, 3}) {
    if (fewest.empty() || !is_open) break;
    std::vector<std::string> found = obstacles_at(file, size, budget);
    if (found.size() < fewest.size()) fewest = std::move(found);
  }
  return fewest;
}

}  // namespace cnn
