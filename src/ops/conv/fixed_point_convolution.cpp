#include "ops/conv/fixed_point_convolution.hpp"

#include <cstring>

namespace cnn {
namespace {

template <class Number>
Constant holding(std::vector<Number> numbers) {
  const std::size_t bytes = numbers.size() * sizeof(Number);
  return {bytes, [numbers = std::move(numbers)](std::span<std::byte> data) {
            std::memcpy(data.data(), numbers.data(), data.size());
          }};
}

}  // namespace

Recipe FixedPointConvolution::prepare(const Task& task, const Settings& settings) const {
  const std::size_t lanes = vector_width(task.device);
  const int inputs = group_inputs(task);
  const int taps = tap_count(task);
  std::vector<std::int64_t> parameters(bias_.begin(), bias_.end());
  parameters.resize(task.output.stored_channels());
  std::vector<std::int16_t> packed(parameters.size() * taps * inputs);

  auto next = task.convolution()->weights->begin();
  for (int output = 0; output < task.convolution()->outputs; ++output) {
    for (int input = 0; input < inputs; ++input) {
      for (int tap = 0; tap < taps; ++tap) {
        const auto weight = static_cast<std::int16_t>(*next++);
        packed[((output / lanes * taps + tap) * inputs + input) * lanes + output % lanes] = weight;
        parameters[output] -= weight * scaling_.input_zero;
      }
    }
  }
  const Source source = convolution_source(task, settings)
                            .define("MULTIPLIER", scaling_.multiplier)
                            .define("SHIFT", scaling_.shift)
                            .define("OUTPUT_ZERO", scaling_.output_zero);
  return tiled_recipe(task, settings, source, holding(std::move(parameters)),
                      holding(std::move(packed)));
}

}  // namespace cnn
