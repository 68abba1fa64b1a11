#include "ops/conv/nvidia/wgmma.hpp"

#include <fmt/format.h>

#include "device/vendors.hpp"

namespace cnn {

std::string wgmma_code(Element element, int columns, Left left) {
  std::string places;
  std::string operands;
  const int count = columns / 2;
  for (int index = 0; index < count; ++index) {
    places += fmt::format("{}%{}", index > 0 ? "," : "", index);
    operands += fmt::format("{}SUM((sums)[{}])", index > 0 ? "," : "", index);
  }
  const auto [depth, sums, types] = ProductTypes::of(element, left == Left::weights);
  const char* unscaled = element == Element::u8 ? "" : ", 1, 1";
  const bool in_registers = left == Left::cells_in_registers;
  std::string untransposed = in_registers ? ", 0" : ", 0, 0";
  if (size_of(element) != 2) untransposed.clear();
  const std::string matrices = in_registers
                                   ? fmt::format("{{%{},%{},%{},%{}}}, %{}", count, count + 1,
                                                 count + 2, count + 3, count + 4)
                                   : fmt::format("%{}, %{}", count, count + 1);
  return fmt::format(
      R"(__asm__ volatile("{}wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{} {{{}}}, {}, 1{}{};")"
      R"( : {} : {}, "l"(right)))",
      hopper_mark, columns, depth, sums, types, places, matrices, unscaled, untransposed, operands,
      in_registers ? R"x("r"((left).x), "r"((left).y), "r"((left).z), "r"((left).w))x"
                   : R"x("l"(left))x");
}

Launch persistent_launch(const Capabilities& device, PerBatch tiles,
                         std::vector<Argument> arguments) {
  const std::size_t units = device.info.compute_units;
  return {"convolve", 3 * 128,
          [units, tiles = std::move(tiles)](std::size_t images) {
            return std::min(tiles(images), units);
          },
          std::move(arguments)};
}

}  // namespace cnn
