#include "ops/conv/nvidia/wgmma.hpp"

#include <fmt/core.h>

#include "device/vendors.hpp"

namespace cnn {

std::string wgmma_code(Element element, int columns, bool weights_left) {
  std::string places;
  std::string operands;
  const int count = columns / 2;
  for (int index = 0; index < count; ++index) {
    places += fmt::format("{}%{}", index > 0 ? "," : "", index);
    operands += fmt::format("{}SUM((sums)[{}])", index > 0 ? "," : "", index);
  }
  const auto [depth, sums, types] = ProductTypes::of(element, weights_left);
  const char* unscaled = element == Element::u8 ? "" : ", 1, 1";
  const char* untransposed = size_of(element) == 2 ? ", 0, 0" : "";
  return fmt::format(
      R"(__asm__ volatile("{}wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{} {{{}}}, %{}, %{}, 1{}{};")"
      R"( : {} : "l"(left), "l"(right)))",
      hopper_mark, columns, depth, sums, types, places, count, count + 1, unscaled, untransposed,
      operands);
}

Launch ring_launch(const Capabilities& device, PerBatch tiles, std::vector<Argument> arguments) {
  const std::size_t units = device.info.compute_units;
  return {"convolve", 3 * 128,
          [units, tiles = std::move(tiles)](std::size_t images) {
            return std::min(tiles(images), units);
          },
          std::move(arguments)};
}

}  // namespace cnn
