#include "io/onnx/operators.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "reference/reference.hpp"

namespace cnn::importer {
namespace {

bool is_from_image(const std::optional<Value>& input) { return input && !input->constant; }

}  // namespace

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
    Operators operators;
    for (const auto rows : {
             activation_operators,
             cast_operators,
             constant_operators,
             elementwise_operators,
             gather_operators,
             matrix_operators,
             movement_operators,
             norm_operators,
             quantised_operators,
             reduction_operators,
             resize_operators,
             window_operators,
         })
      operators.merge(rows());
    for (auto& [type, row] : operators) row.read = typed(type, row.typing, row.read);
    return operators;
  }();
  return all;
}

}  // namespace cnn::importer
