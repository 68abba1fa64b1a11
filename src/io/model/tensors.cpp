#include "io/model/tensors.hpp"

#include <functional>
#include <numeric>

namespace cnn {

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
    } else if (auto* scale = std::get_if<Scale>(&layer.operation)) {
      tensors.push_back({layer.name + ".weight", {scale->shape.size()}, &scale->weights});
      tensors.push_back({layer.name + ".bias", {scale->shape.size()}, &scale->bias});
    }
  }
  return tensors;
}

}  // namespace cnn
