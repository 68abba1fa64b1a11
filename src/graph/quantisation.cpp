#include "graph/quantisation.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace cnn {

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
    const auto [least, most] = std::ranges::minmax(weights);
    const float step = std::max(std::max(-least, most) / 127, std::numeric_limits<float>::min());
    for (const float weight : weights) {
      filter.weights.push_back(static_cast<std::int8_t>(std::rint(weight / step)));
    }
    filter.scale.push_back(step * input.scale / output.scale);
    filter.bias.push_back(output.quantise((*convolution.bias)[channel]));
  }
  return filter;
}

}  // namespace cnn
