#include "reference/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cnn::reference {
namespace {

using Inputs = std::span<const Maps>;

/// Calls `visit(tap, y, x)` for each tap of the window at an output position that is not padding.
template <class Visit>
void for_each_tap(const Window& window, const Maps& input, int output_y, int output_x,
                  const Visit& visit) {
  for (int row = 0; row < window.size.height; ++row) {
    for (int column = 0; column < window.size.width; ++column) {
      const int y =
          output_y * window.stride.height + row * window.dilation.height - window.padding.top;
      const int x =
          output_x * window.stride.width + column * window.dilation.width - window.padding.left;
      if (input.contains(y, x)) visit(row * window.size.width + column, y, x);
    }
  }
}

template <class Value>
Maps generate(int images, const Shape& shape, const Value& value) {
  Maps output{images, shape};
  output.for_each([&](int image, int channel, int y, int x) {
    output.values[output.index(image, channel, y, x)] = value(image, channel, y, x);
  });
  return output;
}

/// The sums of products alone.
template <class Weight>
Maps correlate(const Convolution& convolution, const std::vector<Weight>& weights,
               const Maps& input) {
  const Window& window = convolution.window;
  const Extent positions = window.positions(input.shape);
  const int group_inputs = input.shape.channels / convolution.groups;
  const int group_outputs = convolution.outputs / convolution.groups;
  const Shape shape{convolution.outputs, positions.height, positions.width};
  return generate(input.images, shape, [&](int image, int output, int output_y, int output_x) {
    double sum = 0;
    for_each_tap(window, input, output_y, output_x, [&](int tap, int y, int x) {
      for (int channel = 0; channel < group_inputs; ++channel) {
        sum += input.at(image, output / group_outputs * group_inputs + channel, y, x) *
               weights[(output * group_inputs + channel) * window.size.area() + tap];
      }
    });
    return sum;
  });
}

Maps apply(const Pooling& pooling, Inputs inputs) {
  const Maps& input = inputs[0];
  const Extent positions = pooling.window.positions(input.shape);
  const Shape shape{input.shape.channels, positions.height, positions.width};
  return generate(input.images, shape, [&](int image, int channel, int output_y, int output_x) {
    double largest = -std::numeric_limits<double>::infinity();
    double sum = 0;
    int count = 0;
    for_each_tap(pooling.window, input, output_y, output_x, [&](int /*tap*/, int y, int x) {
      largest = std::max(largest, input.at(image, channel, y, x));
      sum += input.at(image, channel, y, x);
      ++count;
    });
    return pooling.kind == Pooling::Kind::max ? largest : sum / count;
  });
}

Maps pool_if_fused(const Convolution& convolution, Maps maps) {
  if (!convolution.pooled) return maps;
  return reference::apply(Pooling{.window = halving_2x2}, Inputs(&maps, 1));
}

Maps apply(const Convolution& convolution, Inputs inputs) {
  const Maps sums = correlate(convolution, *convolution.weights, inputs[0]);
  return pool_if_fused(
      convolution, generate(sums.images, sums.shape, [&](int image, int channel, int y, int x) {
        const double residual = inputs.size() > 1 ? inputs[1].at(image, channel, y, x) : 0;
        return sums.at(image, channel, y, x) + (*convolution.bias)[channel] + residual;
      }));
}

Maps apply(const Dense& dense, Inputs inputs) {
  const std::size_t length = inputs[0].shape.size();
  return generate(inputs[0].images, {dense.outputs, 1, 1}, [&](int image, int output, int, int) {
    const double* values = &inputs[0].values[image * length];
    return std::inner_product(values, values + length, &(*dense.weights)[output * length],
                              static_cast<double>((*dense.bias)[output]));
  });
}

Maps apply(const Add& /*add*/, Inputs inputs) {
  Maps sum = inputs[0];
  std::ranges::transform(sum.values, inputs[1].values, sum.values.begin(), std::plus{});
  return sum;
}

/// Levels less their zero point: whole numbers, which float64 sums exactly.
Maps centred_levels(Maps maps, Quantisation levels) {
  for (double& value : maps.values) value = std::rint(value / levels.scale);
  return maps;
}

}  // namespace

Maps run(const Layer& layer, Inputs inputs) {
  Maps output = std::visit(
      [&](const auto& operation) { return reference::apply(operation, inputs); }, layer.operation);
  for (double& value : output.values) {
    value = std::clamp<double>(value, layer.clamp.low, layer.clamp.high);
  }
  return output;
}

Maps run(const Graph& graph, const Maps& input) {
  std::vector<Maps> values{input};
  for (const Layer& layer : graph.layers) {
    std::vector<Maps> inputs;
    inputs.reserve(layer.inputs.size());
    for (const ValueId value : layer.inputs) inputs.push_back(values[value]);
    values.push_back(run(layer, inputs));
  }
  return values.back();
}

Maps run_integer(const Layer& layer, Inputs inputs, std::span<const Quantisation> input_levels,
                 std::optional<Quantisation> output) {
  const auto& convolution = std::get<Convolution>(layer.operation);
  const Quantisation levels = output.value_or(Quantisation{});
  const IntegerFilter filter = quantise(convolution, input_levels[0], levels);
  const Maps sums =
      correlate(convolution, filter.weights, centred_levels(inputs[0], input_levels[0]));
  const Maps residual = inputs.size() > 1 ? centred_levels(inputs[1], input_levels[1]) : Maps{};

  const auto requantise = [&](int image, int channel, int y, int x) {
    float level = std::fma(static_cast<float>(sums.at(image, channel, y, x)), filter.scale[channel],
                           filter.bias[channel]);
    if (inputs.size() > 1) {
      level = std::fma(static_cast<float>(residual.at(image, channel, y, x)),
                       input_levels[1].scale / levels.scale, level);
    }
    level = std::clamp(level, levels.level_of(layer.clamp.low), levels.level_of(layer.clamp.high));
    return levels.real_of(output ? std::rint(std::clamp(level, 0.F, 255.F)) : level);
  };
  return pool_if_fused(convolution, generate(sums.images, sums.shape, requantise));
}

}  // namespace cnn::reference
