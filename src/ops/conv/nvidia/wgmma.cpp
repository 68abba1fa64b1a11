#include "ops/conv/nvidia/wgmma.hpp"

#include <fmt/format.h>

#include "device/vendors.hpp"

namespace cnn {

std::string wgmma_code(Element element, int columns, Left left, ProductForm form) {
  std::string places;
  std::string operands;
  const int count = columns / 2;
  for (int index = 0; index < count; ++index) {
    places += fmt::format("{}%{}", index > 0 ? "," : "", index);
    operands += fmt::format("{}{}((sums)[{}])", index > 0 ? "," : "",
                            form.overwrites ? R"("=f")" : "SUM", index);
  }
  const auto [depth, sums, types] = ProductTypes::of(element, left == Left::weights);
  const char* unscaled = element == Element::u8 ? "" : ", 1, 1";
  const bool in_registers = left == Left::cells_in_registers;
  const std::string transposes =
      size_of(element) == 2
          ? fmt::format("{}, {:d}", in_registers ? "" : ", 0", form.transposes_right)
          : "";
  const std::string matrices = in_registers
                                   ? fmt::format("{{%{},%{},%{},%{}}}, %{}", count, count + 1,
                                                 count + 2, count + 3, count + 4)
                                   : fmt::format("%{}, %{}", count, count + 1);
  return fmt::format(
      R"(__asm__ volatile("{}wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{} {{{}}}, {}, {:d}{}{};")"
      R"( : {} : {}, "l"(right)))",
      hopper_mark, columns, depth, sums, types, places, matrices, !form.overwrites, unscaled,
      transposes, operands,
      in_registers ? R"x("r"((left).x), "r"((left).y), "r"((left).z), "r"((left).w))x"
                   : R"x("l"(left))x");
}

Settings staged_parameters(std::initializer_list<Task> layers, int stages_bytes) {
  constexpr int alignment = 1024;
  int bytes = 0;
  for (const Task& layer : layers)
    bytes += std::min(used_parameter_bytes(layer).value_or(ring_bytes), ring_bytes);
  const bool fits = stages_bytes + bytes <= ring_bytes - alignment;
  return {{"staged_parameters", fits}, {"parameter_pieces", fits ? bytes / piece_bytes : 0}};
}

Constant tensor_map() {
  Constant zeros = filled_with(128, 0);
  zeros.key = {};
  return zeros;
}

Launch describing_launch(const Task& task, argument::Constant map) {
  using namespace argument;
  return {"describe_input",
          1,
          [](std::size_t) { return 1; },
          {Input{}, map, Number{task.batch()}, SizeTable{}},
          true};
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
