#include "graph/quantisation.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace cnn {
namespace {

/// The step that they are all multiples of, if they were quantised before. Otherwise the finest.
float step_of(std::span<const float> weights) {
  const auto [least, most] = std::ranges::minmax(weights);
  const auto step_for = [largest = std::max(-least, most)](int levels) {
    return std::max(largest / static_cast<float>(levels), std::numeric_limits<float>::min());
  };
  for (int levels = 127; levels > 0; --levels) {
    const float step = step_for(levels);
    const auto is_multiple = [&](float weight) {
      return std::abs(weight / step - std::rint(weight / step)) < 1e-4F;
    };
    if (std::ranges::all_of(weights, is_multiple)) return step;
  }
  return step_for(127);
}

}  // namespace

Quantisation Quantisation::covering(Range range) {
  const float low = std::min(range.low, 0.F);
  const float scale = (std::max(range.high, 0.F) - low) / 255;
  if (!std::isnormal(scale)) return {};
  return {scale, static_cast<int>(std::lrint(-low / scale))};
}

IntegerFilter quantise(const Convolution& convolution, Quantisation input, Quantisation output) {
  const std::size_t length = convolution.weights->size() / convolution.outputs;
  IntegerFilter filter;
  filter.weights.reserve(convolution.weights->size());
  for (int channel = 0; channel < convolution.outputs; ++channel) {
    const auto weights = std::span(*convolution.weights).subspan(channel * length, length);
    const float step = step_of(weights);
    for (const float weight : weights) {
      filter.weights.push_back(static_cast<std::int8_t>(std::rint(weight / step)));
    }
    filter.scale.push_back(step * input.scale / output.scale);
    filter.bias.push_back(output.quantise((*convolution.bias)[channel]));
  }
  return filter;
}

bool is_arg_max(const Layer& layer) {
  const auto* reduction = std::get_if<Reduction>(&layer.operation);
  return reduction != nullptr && (reduction->kind == Reduction::Kind::first_max ||
                                  reduction->kind == Reduction::Kind::last_max);
}

Parameters rounded_weights(const Convolution& convolution) {
  const IntegerFilter filter = quantise(convolution, {}, {});
  const std::size_t length = filter.weights.size() / filter.scale.size();
  std::vector<float> weights(filter.weights.begin(), filter.weights.end());
  for (std::size_t index = 0; index < weights.size(); ++index)
    weights[index] *= filter.scale[index / length];
  return share(std::move(weights));
}

}  // namespace cnn
