#pragma once

#include <fmt/format.h>

#include <string>

#include "ops/base/algorithm.hpp"
#include "ops/conv/convolution.hpp"

// What the tensor-core algorithms share. Mirrors cl/conv/nvidia/fragments.h.
namespace cnn {

inline std::string obstacle_to_tensor_cores(const Task& task, Instructions instructions) {
  if (!task.device.has(instructions))
    return "the device has no " + std::string(to_string(instructions));
  if (task.input().element == Element::f32) return "tensor cores do not multiply fp32";
  return task.convolution() == nullptr ? "it runs only convolutions" : "";
}

/// The channel whose weights are this row of a matrix.
constexpr int channel_in_row(int row) { return row / 16 * 16 + row % 8 * 2 + row % 16 / 8; }

/// In PTX, for a product over 32 bytes.
struct ProductTypes {
  int depth;
  std::string sums;
  std::string operands;

  static ProductTypes of(Element element, bool weights_left = true) {
    if (element == Element::u8) return {32, "s32", weights_left ? "s8.u8" : "u8.s8"};
    if (element == Element::tf32) return {8, "f32", "tf32.tf32"};
    return {16, "f32", element == Element::f16 ? "f16.f16" : "bf16.bf16"};
  }
};

/// SHAPE_AND_TYPES, for multiply_fragments().
inline std::string mma_shape_and_types(Element element) {
  const auto [depth, sums, types] = ProductTypes::of(element);
  return fmt::format(R"("m16n8k{0}.row.col.{1}.{2}.{1}")", depth, sums, types);
}

}  // namespace cnn
