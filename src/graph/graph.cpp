#include "graph/graph.hpp"

#include <span>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "graph/limits.hpp"

namespace cnn {
namespace {

using Inputs = std::span<const Shape>;

void require_inputs(Inputs inputs, std::size_t count) {
  if (inputs.size() != count) fail("it takes {} input(s), not {}", count, inputs.size());
}

void require_filter_size(int outputs, double inputs_per_output) {
  if (outputs * inputs_per_output > limits::tensor_size) {
    fail("it has more weights than the limit of {}", limits::tensor_size);
  }
}

Shape output_shape(const Convolution& convolution, Inputs inputs) {
  if (inputs.size() != 2) require_inputs(inputs, 1);
  const int groups = convolution.groups;
  if (groups < 1 || inputs[0].channels % groups != 0 || convolution.outputs % groups != 0) {
    fail("{} groups do not divide {} input and {} output channels", groups, inputs[0].channels,
         convolution.outputs);
  }
  const Extent positions = convolution.window.positions(inputs[0]);
  const int group_inputs = inputs[0].channels / groups;
  require_filter_size(convolution.outputs, 1.0 * group_inputs * convolution.window.size.area());
  const Shape shape{convolution.outputs, positions.height, positions.width};
  if (inputs.size() == 2 && inputs[1] != shape) {
    fail("it cannot add {} to its {} result", to_string(inputs[1]), to_string(shape));
  }
  return convolution.pooled ? Shape{shape.channels, shape.height / 2, shape.width / 2} : shape;
}

Shape output_shape(const Dense& dense, Inputs inputs) {
  require_inputs(inputs, 1);
  require_filter_size(dense.outputs, static_cast<double>(inputs[0].size()));
  return {dense.outputs, 1, 1};
}

Shape output_shape(const Pooling& pooling, Inputs inputs) {
  require_inputs(inputs, 1);
  const Extent positions = pooling.window.positions(inputs[0]);
  return {inputs[0].channels, positions.height, positions.width};
}

Shape output_shape(const Add& /*add*/, Inputs inputs) {
  require_inputs(inputs, 2);
  if (inputs[0] != inputs[1]) {
    fail("it cannot add {} to {}", to_string(inputs[1]), to_string(inputs[0]));
  }
  return inputs[0];
}

}  // namespace

ValueId Graph::append(Layer layer) {
  if (layers.size() == limits::layers) fail("a model may have at most {} layers", limits::layers);
  if (layers.empty()) check_shape(input);
  if (layer.inputs.empty()) layer.inputs = {output()};
  try {
    std::vector<Shape> shapes;
    for (const ValueId value : layer.inputs) {
      if (value < 0 || value > output()) fail("it reads a value that does not come before it");
      shapes.push_back(shape_of(value));
    }
    if (!(layer.clamp.low <= layer.clamp.high)) fail("its clamp's bounds are out of order");
    layer.shape = std::visit([&](const auto& operation) { return output_shape(operation, shapes); },
                             layer.operation);
    check_shape(layer.shape);
  } catch (const InputError& error) {
    fail("layer {}: {}", layer.name, error.what());
  }
  layers.push_back(std::move(layer));
  return output();
}

}  // namespace cnn
