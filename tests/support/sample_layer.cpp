#include "support/sample_layer.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace cnn {

Layer sample_layer(Convolution convolution, const Shape& input) {
  std::mt19937 generator;
  const auto noise = [&](std::size_t count, float size) {
    std::uniform_real_distribution<float> uniform(-size, size);
    std::vector<float> values(count);
    std::ranges::generate(values, [&] { return uniform(generator); });
    return share(std::move(values));
  };
  const int terms = input.channels / convolution.groups * convolution.window.size.area();
  convolution.weights = noise(std::size_t{1} * convolution.outputs * terms, std::sqrt(3.F / terms));
  convolution.bias = noise(convolution.outputs, 0.5);
  return {.name = "sample", .operation = convolution, .clamp = relu, .calibrated = Range{0, 2}};
}

}  // namespace cnn
