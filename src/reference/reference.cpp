#include "reference/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/parallel.hpp"
#include "graph/elementwise.hpp"
#include "reference/indexing.hpp"
#include "reference/multiply_add.hpp"
#include "reference/rows.hpp"

namespace cnn::reference {
namespace {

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

/// Of `count` positions that read `start`, `start + stride` and so on, the range that reads within
/// an axis of `size`.
std::pair<int, int> inside(int start, int stride, int size, int count) {
  return {divide_up(std::max(-start, 0), stride),
          std::min(divide_up(std::max(size - start, 0), stride), count)};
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
  Maps sums{input.images, shape};
  const auto add_map = [&](std::size_t map) {
    const int image = static_cast<int>(map) / shape.channels;
    const int output = static_cast<int>(map) % shape.channels;
    const int first_input = output / group_outputs * group_inputs;
    for (int tap = 0; tap < window.size.area(); ++tap) {
      const int top = tap / window.size.width * window.dilation.height - window.padding.top;
      const int left = tap % window.size.width * window.dilation.width - window.padding.left;
      const auto [first_y, end_y] =
          inside(top, window.stride.height, input.shape.height, shape.height);
      const auto [first_x, end_x] =
          inside(left, window.stride.width, input.shape.width, shape.width);
      for (int channel = 0; channel < group_inputs; ++channel) {
        const double weight = weights[(output * group_inputs + channel) * window.size.area() + tap];
        for (int y = first_y; y < end_y; ++y) {
          const double* from = &input.values[input.index(image, first_input + channel,
                                                         top + y * window.stride.height, 0)];
          double* to = &sums.values[sums.index(image, output, y, 0)];
          for (int x = first_x; x < end_x; ++x)
            to[x] += weight * from[left + x * window.stride.width];
        }
      }
    }
  };
  parallel_for(std::size_t{1} * input.images * shape.channels, add_map);
  return sums;
}

Maps apply(const Pooling& pooling, Inputs inputs, const Shape& shape) {
  const Maps& input = inputs[0];
  return generate(input.images, shape, [&](int image, int channel, int output_y, int output_x) {
    double largest = -std::numeric_limits<double>::infinity();
    double sum = 0;
    int count = 0;
    for_each_tap(pooling.window, input, output_y, output_x, [&](int /*tap*/, int y, int x) {
      largest = evaluate({Arithmetic::Kind::max}, largest, input.at(image, channel, y, x));
      sum += input.at(image, channel, y, x);
      ++count;
    });
    if (pooling.kind == Pooling::Kind::max) return largest;
    return pooling.kind == Pooling::Kind::sum ? sum : sum / count;
  });
}

Maps pool_if_fused(const Convolution& convolution, Maps maps) {
  if (!convolution.pooled) return maps;
  return reference::apply(Pooling{.window = halving_2x2}, Inputs(&maps, 1),
                          {maps.shape.channels, maps.shape.height / 2, maps.shape.width / 2});
}

Maps apply_list(const ElementwiseList& list, Maps start, Inputs tensors) {
  const Shape shape = start.shape;
  std::vector<Maps> results{std::move(start)};
  for (const Elementwise& step : list) {
    std::vector<Maps> operands;
    operands.reserve(step.operands.size());
    for (const auto [is_tensor, index] : step.operands) {
      operands.push_back(is_tensor ? tensors[index] : results[index]);
    }
    const auto operation =
        std::visit([](const auto& own) -> Operation { return own; }, step.operation);
    results.push_back(run({.operation = operation, .clamp = step.clamp, .shape = shape}, operands));
  }
  return std::move(results.back());
}

Maps apply(const Convolution& convolution, Inputs inputs, const Shape& shape) {
  const Maps sums =
      pool_if_fused(convolution, correlate(convolution, *convolution.weights,
                                           apply_list(convolution.prologue, inputs[0], inputs)));
  Maps biased = generate(sums.images, shape, [&](int image, int channel, int y, int x) {
    return sums.at(image, channel, y, x) + (*convolution.bias)[channel];
  });
  return apply_list(convolution.epilogue, std::move(biased), inputs);
}

Maps apply(const Dense& dense, Inputs inputs, const Shape& shape) {
  const std::size_t length = inputs[0].shape.size();
  return generate(inputs[0].images, shape, [&](int image, int output, int, int) {
    const double* values = &inputs[0].values[image * length];
    return std::inner_product(values, values + length, &(*dense.weights)[output * length],
                              static_cast<double>((*dense.bias)[output]));
  });
}

/// Repeats the axes of size 1.
double broadcast_at(const Maps& maps, int image, int channel, int y, int x) {
  const auto [channels, height, width] = maps.shape;
  return maps.at(image % maps.images, channel % channels, y % height, x % width);
}

Maps apply(const Arithmetic& arithmetic, Inputs inputs, const Shape& shape) {
  return generate(inputs[0].images, shape, [&](auto... place) {
    return evaluate(arithmetic, broadcast_at(inputs[0], place...),
                    broadcast_at(inputs[1], place...));
  });
}

Maps apply(const Select& /*select*/, Inputs inputs, const Shape& shape) {
  return generate(inputs[0].images, shape, [&](auto... place) {
    return broadcast_at(inputs[broadcast_at(inputs[0], place...) != 0 ? 1 : 2], place...);
  });
}

Maps apply(const Scale& scale, Inputs inputs, const Shape& shape) {
  const Maps weights{1, scale.shape, {scale.weights->begin(), scale.weights->end()}};
  const Maps bias{1, scale.shape, {scale.bias->begin(), scale.bias->end()}};
  return generate(inputs[0].images, shape, [&](auto... place) {
    return broadcast_at(inputs[0], place...) * broadcast_at(weights, place...) +
           broadcast_at(bias, place...);
  });
}

Maps apply(const Activation& activation, Inputs inputs, const Shape& shape) {
  return generate(inputs[0].images, shape,
                  [&](auto... place) { return evaluate(activation, inputs[0].at(place...)); });
}

Maps apply(const Concat& /*concat*/, Inputs inputs, const Shape& shape) {
  const int first = inputs[0].shape.channels;
  return generate(inputs[0].images, shape, [&](int image, int channel, int y, int x) {
    return channel < first ? inputs[0].at(image, channel, y, x)
                           : inputs[1].at(image, channel - first, y, x);
  });
}

/// Brings a coordinate into [0, size), except in the constant mode.
int fold_back(Pad::Mode mode, int at, int size) {
  if (mode == Pad::Mode::constant) return at;
  if (mode == Pad::Mode::edge || size == 1) return std::clamp(at, 0, size - 1);
  while (at < 0 || at >= size) {
    if (mode == Pad::Mode::wrap) {
      at += at < 0 ? size : -size;
    } else {
      at = at < 0 ? -at : 2 * (size - 1) - at;
    }
  }
  return at;
}

Maps apply(const Pad& pad, Inputs inputs, const Shape& shape) {
  const Maps& input = inputs[0];
  return generate(input.images, shape, [&](int image, int channel, int y, int x) -> double {
    channel = fold_back(pad.mode, channel - pad.before[0], input.shape.channels);
    y = fold_back(pad.mode, y - pad.before[1], input.shape.height);
    x = fold_back(pad.mode, x - pad.before[2], input.shape.width);
    const bool inside = channel >= 0 && channel < input.shape.channels && input.contains(y, x);
    return inside ? input.at(image, channel, y, x) : pad.value;
  });
}

Maps apply(const Rearrange& rearrange, Inputs inputs, const Shape& shape) {
  return generate(inputs[0].images, shape, [&](int image, int channel, int y, int x) {
    const int step = (channel * shape.height + y) * shape.width + x;
    return inputs[0].values[image * inputs[0].shape.size() + rearrange.view.index_at(step)];
  });
}

Maps apply(const Pick& pick, Inputs inputs, const Shape& shape) {
  return generate(inputs[0].images, shape, [&](int image, int channel, int y, int x) {
    return inputs[0].at(image, pick.channels[channel], y, x);
  });
}

Maps apply(const Adjoin& adjoin, Inputs inputs, const Shape& shape) {
  const int top = adjoin.below ? inputs[0].shape.height : 0;
  const int left = adjoin.below ? 0 : inputs[0].shape.width;
  return generate(inputs[0].images, shape, [&](int image, int channel, int y, int x) {
    return inputs[0].contains(y, x) ? inputs[0].at(image, channel, y, x)
                                    : inputs[1].at(image, channel, y - top, x - left);
  });
}

Maps apply(const Literal& literal, Inputs inputs, const Shape& shape) {
  const Maps one{1, shape, {literal.weights->begin(), literal.weights->end()}};
  return generate(inputs[0].images, shape,
                  [&](auto... place) { return broadcast_at(one, place...); });
}

Maps apply(const Resample& resample, Inputs inputs, const Shape& shape) {
  const Maps& input = inputs[0];
  const Resample::Axis& rows = resample.rows;
  const Resample::Axis& columns = resample.columns;
  const std::vector<float>& weights = *resample.weights;
  return generate(input.images, shape, [&](int image, int channel, int y, int x) {
    double sum = -0.0;
    for (int row = 0; row < rows.taps; ++row) {
      for (int column = 0; column < columns.taps; ++column) {
        const double weight = 1.0 * weights[y * rows.taps + row] *
                              weights[rows.weight_count() + x * columns.taps + column];
        if (weight == 0) continue;
        sum += weight * input.at(image, channel,
                                 std::clamp(rows.starts[y] + row, 0, input.shape.height - 1),
                                 std::clamp(columns.starts[x] + column, 0, input.shape.width - 1));
      }
    }
    return sum;
  });
}

Maps apply(const Integral& integral, Inputs inputs, const Shape& shape) {
  if (integral.kind == Integral::Kind::select) return reference::apply(Select{}, inputs, shape);
  return generate(inputs[0].images, shape, [&](auto... place) {
    return evaluate(integral, broadcast_at(inputs.front(), place...),
                    broadcast_at(inputs.back(), place...));
  });
}

Maps apply(const IntegerLiteral& literal, Inputs inputs, const Shape& shape) {
  const Maps one{1, shape, {literal.values->begin(), literal.values->end()}};
  return generate(inputs[0].images, shape,
                  [&](auto... place) { return broadcast_at(one, place...); });
}

Maps apply(const PoolPlaces& pool, Inputs inputs, const Shape& shape) {
  const Maps& input = inputs[0];
  return generate(input.images, shape, [&](int image, int channel, int output_y, int output_x) {
    int place = -1;
    double largest = 0;
    for_each_tap(pool.window, input, output_y, output_x, [&](int /*tap*/, int y, int x) {
      if (place >= 0 && !is_smaller(largest, input.at(image, channel, y, x))) return;
      largest = input.at(image, channel, y, x);
      place = y * input.shape.width + x;
    });
    return place;
  });
}

Maps apply(const auto& operation, Inputs inputs, const Shape& shape) {
  if constexpr (requires { by_places(operation, inputs, shape); }) {
    return by_places(operation, inputs, shape);
  } else {
    return along_channels(operation, inputs, shape);
  }
}

/// Quantised values less their zero point: whole numbers, which float64 sums exactly. Floats,
/// which have the default quantisation, stay as they are.
Maps centred_integers(Maps maps, Quantisation quantisation) {
  if (quantisation == Quantisation{}) return maps;
  for (double& value : maps.values) value = std::rint(value / quantisation.scale);
  return maps;
}

Maps clamped(Maps maps, Range clamp) {
  for (double& value : maps.values) value = std::clamp<double>(value, clamp.low, clamp.high);
  return maps;
}

}  // namespace

Maps run(const Layer& layer, Inputs inputs) {
  return clamped(
      std::visit(
          [&](const auto& operation) { return reference::apply(operation, inputs, layer.shape); },
          layer.operation),
      layer.clamp);
}

std::vector<Maps> run(const Graph& graph, std::vector<Maps> inputs) {
  std::vector<Maps> values = std::move(inputs);
  for (const Layer& layer : graph.layers) {
    std::vector<Maps> own;
    own.reserve(layer.inputs.size());
    for (const ValueId value : layer.inputs) own.push_back(values[value]);
    values.push_back(run(layer, own));
  }
  std::vector<Maps> outputs;
  outputs.reserve(graph.outputs.size());
  for (const GraphOutput& output : graph.outputs) outputs.push_back(values[output.value]);
  return outputs;
}

Maps run_integer(const Layer& layer, Inputs inputs, std::span<const Quantisation> quantisations,
                 std::optional<Quantisation> output) {
  const auto& convolution = std::get<Convolution>(layer.operation);
  const ElementwiseList& epilogue = convolution.epilogue;
  const bool exact = only_adds(epilogue);
  const Quantisation target = exact ? output.value_or(Quantisation{}) : Quantisation{};
  const IntegerFilter filter = quantise(convolution, quantisations[0], target);
  const Maps sums = pool_if_fused(
      convolution,
      correlate(convolution, filter.weights, centred_integers(inputs[0], quantisations[0])));
  Maps maps = generate(sums.images, layer.shape, [&](int image, int channel, int y, int x) {
    return multiply_add(static_cast<float>(sums.at(image, channel, y, x)), filter.scale[channel],
                        filter.bias[channel]);
  });
  if (!exact) return clamped(apply_list(epilogue, std::move(maps), inputs), layer.clamp);

  for (int step = 0; step < std::ssize(epilogue); ++step) {
    const int input = added_tensor(epilogue, step).value();
    const Maps added = centred_integers(inputs[input], quantisations[input]);
    maps = generate(maps.images, maps.shape, [&](auto... place) {
      return multiply_add(static_cast<float>(broadcast_at(added, place...)),
                          quantisations[input].scale / target.scale,
                          static_cast<float>(maps.at(place...)));
    });
  }
  maps = clamped(std::move(maps),
                 {target.quantise(layer.clamp.low), target.quantise(layer.clamp.high)});
  for (double& value : maps.values) {
    value = target.dequantise(
        static_cast<float>(output ? std::rint(std::clamp(value, 0.0, 255.0)) : value));
  }
  return maps;
}

}  // namespace cnn::reference
