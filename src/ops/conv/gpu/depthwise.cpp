#include "ops/conv/gpu/depthwise.hpp"

#include <bit>
#include <cstring>

namespace cnn {

Constant weights_by_tap(const Task& task) {
  const std::size_t stored = task.output.stored_channels();
  const std::size_t taps = tap_count(task);
  return {sizeof(float) * taps * stored,
          [=](std::span<std::byte> packed) {
            std::ranges::fill(packed, std::byte{});
            const Parameters weights =
                task.is_integer() ? integer_weights(task) : task.convolution()->weights;
            for (std::size_t index = 0; index < weights->size(); ++index) {
              const float weight = (*weights)[index];
              const std::int32_t word = task.is_integer() ? static_cast<std::int32_t>(weight)
                                                          : std::bit_cast<std::int32_t>(weight);
              std::memcpy(&packed[sizeof word * (index % taps * stored + index / taps)], &word,
                          sizeof word);
            }
          },
          weights_key(task, "by tap")};
}

}  // namespace cnn
