#include "io/model/tensors.hpp"

#include <functional>
#include <numeric>

#include "graph/check.hpp"

namespace cnn {
namespace {

void add_flat(Layer& layer, ParameterCounts counts, std::vector<NamedTensor>& tensors) {
  std::visit(
      [&](auto& operation) {
        if constexpr (requires { operation.weights; }) {
          if (counts.weights > 0)
            tensors.push_back({layer.name + ".weight", {counts.weights}, &operation.weights});
        }
        if constexpr (requires { operation.bias; }) {
          if (counts.bias > 0)
            tensors.push_back({layer.name + ".bias", {counts.bias}, &operation.bias});
        }
      },
      layer.operation);
}

}  // namespace

std::size_t NamedTensor::size() const {
  return std::reduce(dimensions.begin(), dimensions.end(), std::size_t{1}, std::multiplies());
}

std::vector<NamedTensor> tensors_of(Graph& graph) {
  std::vector<NamedTensor> tensors;
  for (Layer& layer : graph.layers) {
    const auto add = [&](auto& operation, std::initializer_list<int> per_output) {
      const auto outputs = static_cast<std::size_t>(operation.outputs);
      std::vector<std::size_t> dimensions{outputs};
      for (const int size : per_output) dimensions.push_back(size);
      tensors.push_back({layer.name + ".weight", dimensions, &operation.weights});
      tensors.push_back({layer.name + ".bias", {outputs}, &operation.bias});
    };
    const Shape input = graph.shape_of(layer.inputs.front());
    if (auto* convolution = std::get_if<Convolution>(&layer.operation)) {
      const Extent kernel = convolution->window.size;
      add(*convolution, {input.channels / convolution->groups, kernel.height, kernel.width});
    } else if (auto* dense = std::get_if<Dense>(&layer.operation)) {
      add(*dense, {static_cast<int>(input.size())});
    } else {
      add_flat(layer, parameter_counts(graph, layer), tensors);
    }
  }
  return tensors;
}

}  // namespace cnn
