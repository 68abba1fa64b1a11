// Gathers the operators, and does for all of them what each would otherwise repeat.

#include <algorithm>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "io/onnx/node.hpp"
#include "reference/reference.hpp"

namespace cnn::importer {
namespace {

bool is_from_image(const std::optional<Value>& input) { return input && !input->constant; }

/// A constant that repeats for each image of a fixed batch, as zeros_like(x) does, becomes one
/// image's share, as the values that it meets are.
Operator sharing_constants(Operator read) {
  return [read = std::move(read)](const Node& whole) {
    const auto found = std::ranges::find_if(whole.inputs, is_from_image);
    if (whole.batch == 1 || found == whole.inputs.end() || found->value().rank() == 0)
      return read(whole);
    const Dims& dims = found->value().dims;
    Node node = whole;
    for (std::optional<Value>& input : node.inputs) {
      if (!input || !input->constant || input->dims.size() != dims.size() ||
          input->dims[0] != 1.0 * dims[0] * node.batch)
        continue;
      const int count = input->size();
      int at = count / node.batch;
      while (at < count && input->at(at) == input->at(at - count / node.batch)) ++at;
      if (at < count) fail(across_images);
      input = node.builder.walked(*input, 0, 0, {{dims[0], 1}});
    }
    return read(node);
  };
}

}  // namespace

Operator folding(Operator read) {
  return [read = std::move(read)](const Node& node) {
    if (std::ranges::any_of(node.inputs, is_from_image)) return read(node);
    const Value& first = node.input(0);
    Graph graph = Graph::taking({first.size(), 1, 1});
    check_shape(graph.shape_of(0));
    Builder builder(graph, node.builder.budget());
    builder.begin_node(node.record.name);
    Node apart{node.record, node.inputs, builder, node.opset};
    apart.inputs[0] = Value{first.dims, View::whole(first.size())};
    const Value result = read(apart).front();

    graph.outputs = {{result.stored}};
    for (const Layer& layer : graph.layers) builder.budget().spend(layer.shape.size());
    Maps input{1, graph.shape_of(0)};
    for (int at = 0; at < std::ssize(input.values); ++at) input.values[at] = first.at(at);
    const std::vector<double> values = reference::run(graph, {input}).front().values;
    const bool integral = first.is_integral() || result.holds_integers;
    return std::vector{node.computed(result.dims, integral,
                                     [&](int at) { return values[result.view.index_at(at)]; })};
  };
}

const Operators& all_operators() {
  static const Operators all = [] {
    const Operators elementwise = elementwise_operators();
    Operators operators = elementwise;
    operators.merge(activation_operators());
    operators.merge(matrix_operators());
    operators.merge(movement_operators());
    for (auto& [type, read] : operators) {
      if (type == "Concat" || type == "MatMul" || elementwise.contains(type))
        read = sharing_constants(read);
    }
    operators.merge(gather_operators());
    operators.merge(norm_operators());
    operators.merge(reduction_operators());
    operators.merge(resize_operators());
    operators.merge(window_operators());
    for (auto& [type, read] : operators) read = typed(type, read);
    operators.merge(cast_operators());
    operators.merge(quantised_operators(operators));
    operators.merge(constant_operators());
    return operators;
  }();
  return all;
}

}  // namespace cnn::importer
