#include "io/onnx/operators.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "io/onnx/lengths.hpp"
#include "reference/reference.hpp"

namespace cnn::importer {
namespace {

bool is_from_image(const std::optional<Value>& input) { return input && !input->constant; }

bool has_repeats(const std::optional<Value>& input) {
  return input && input->constant && input->size() > 1 &&
         std::ranges::count(input->view.axes, 0, &View::Axis::stride) > 0;
}

/// With a length of 1 along the axes that only repeat its values.
Value without_repeats(const Value& constant) {
  const auto parts = constant.view.split(constant.dims);
  if (!parts) return constant;
  Value lean = constant;
  lean.view.axes.clear();
  for (int axis = 0; const std::vector<View::Axis>& loops : *parts) {
    if (std::ranges::count(loops, 0, &View::Axis::stride) == std::ssize(loops)) {
      lean.dims[axis] = 1;
    } else {
      lean.view.axes.insert(lean.view.axes.end(), loops.begin(), loops.end());
    }
    ++axis;
  }
  lean.view = lean.view.simplified();
  return lean;
}

/// A mask of ones for each pixel then costs no more than a single one.
std::vector<Value> read_leanly(const Node& node, const OperatorRow& row) {
  const bool broadcasts = row.batch == through_broadcast && node.opset >= 7;
  if (!broadcasts || std::ranges::none_of(node.inputs, has_repeats)) return row.read(node);
  Node lean = node;
  Dims dims;
  for (std::optional<Value>& input : lean.inputs) {
    if (input) dims = broadcast(dims, input->dims);
    if (has_repeats(input)) input = without_repeats(input.value());
  }
  std::vector<Value> outputs = row.read(lean);
  for (Value& output : outputs) {
    if (output.dims != dims)
      output = with_type(node.builder.expanded(output, dims), type_of(output));
  }
  return outputs;
}

}  // namespace

const OperatorRow& row_of(const NodeRecord& node) {
  const auto found = all_operators().find(node.type);
  if (found == all_operators().end()) fail(unknown_operator);
  return found->second;
}

BatchFound place_after(const BatchStep& step) {
  const auto growth_of = [](const BatchTrace& trace) {
    return trace.place ? trace.place->growth : 0;
  };
  // PyTorch takes each map's first index off a pool's indices.
  const std::string& type = step.single.record.type;
  const bool follows =
      type == "MaxUnpool" || type == "Slice" ||
      (type == "Sub" && growth_of(step.inputs.front()) == growth_of(step.inputs.back()));
  if (!follows && std::ranges::any_of(step.inputs, growth_of)) return {};
  return row_of(step.single.record).batch(step);
}

std::vector<Value> outputs_of(const Node& node) {
  const OperatorRow& row = row_of(node.record);
  const auto varies = [](const std::optional<Value>& input) { return input && input->varying; };
  if (std::ranges::any_of(node.inputs, varies)) return read_with_lengths(node);
  if (node.inputs.empty() || node.record.outputs.size() != 1 ||
      std::ranges::any_of(node.inputs, is_from_image))
    return read_leanly(node, row);
  return {node.builder.budget().once(node.key(node.record.type),
                                     [&] { return read_leanly(node, row).front(); })};
}

Value applied(const Node& within, const std::string& type, std::vector<std::optional<Value>> inputs,
              std::map<std::string, Attribute> attributes) {
  constexpr int opset = 23;
  const NodeRecord record{.name = within.record.name,
                          .type = type,
                          .outputs = {within.record.name},
                          .attributes = std::move(attributes),
                          .number = within.record.number};
  const Node node{record, std::move(inputs), within.builder, opset, within.in_halves};
  const auto read = [&] { return read_leanly(node, row_of(record)).front(); };
  if (std::ranges::any_of(node.inputs, is_from_image)) return read();
  // Nodes share what they work out alike, as the layers of a transformer do their mask.
  Memo::Key key("applied " + type);
  for (const std::optional<Value>& input : node.inputs) {
    if (input) add_to_key(key, *input);
  }
  for (const auto& [name, attribute] : record.attributes) {
    const Value* value = std::get_if<Value>(&attribute);
    if (value == nullptr) return read();
    add_to_key(key.with(std::vector(name.begin(), name.end())), *value);
  }
  return node.builder.budget().once(key, read);
}

Operator folding(Operator read) {
  return [read = std::move(read)](const Node& node) {
    if (std::ranges::any_of(node.inputs, is_from_image)) return read(node);
    const Value& first = node.input(0);
    Graph graph = Graph::taking({first.size(), 1, 1});
    check_shape(graph.shape_of(0));
    Builder builder(graph, node.builder.budget());
    builder.begin_node(node.record.name);
    Node apart{node.record, node.inputs, builder, node.opset};
    apart.inputs[0] = with_type({first.dims, View::whole(first.size())}, type_of(first));
    std::vector<Value> results = read(apart);

    for (const Value& result : results) {
      graph.outputs.push_back({result.stored});
      if (result.varying) graph.outputs.push_back({result.varying->length->count.stored});
    }
    for (const Layer& layer : graph.layers) builder.budget().spend(layer.shape.size());
    Maps input{1, graph.shape_of(0)};
    for (int at = 0; at < std::ssize(input.values); ++at) input.values[at] = first.at(at);
    const std::vector<Maps> outputs = reference::run(graph.pruned(), {input});
    for (auto output = outputs.begin(); Value & result : results) {
      const Value made = result;
      const std::vector<double>& values = (output++)->values;
      if (made.constant) continue;
      const bool is_typed = made.onnx_type != 0;
      result = node.computed(made.dims, made.holds_integers || (!is_typed && first.is_integral()),
                             [&](int at) { return values[made.view.index_at(at)]; });
      if (made.varying) {
        const int count = saturated((output++)->values[made.varying->length->count.view.offset]);
        result = node.builder.walked(result, made.varying->axis, 0, {{count, 1}});
      }
      if (is_typed) result = with_type(result, made.onnx_type);
    }
    return results;
  };
}

const Operators& all_operators() {
  static const Operators all = [] {
    Operators operators;
    for (const auto rows : {
             activation_operators,
             attention_operators,
             cast_operators,
             constant_operators,
             elementwise_operators,
             gather_operators,
             integer_product_operators,
             matrix_operators,
             movement_operators,
             norm_operators,
             quantised_operators,
             recurrent_operators,
             reduction_operators,
             resize_operators,
             sampling_operators,
             scatter_operators,
             selection_operators,
             window_operators,
         })
      operators.merge(rows());
    for (auto& [type, row] : operators) row.read = typed(type, row.typing, row.read);
    return operators;
  }();
  return all;
}

}  // namespace cnn::importer
