#include "ops/conv/gpu/matrix_unit.hpp"

#include <fmt/format.h>

#include <vector>

namespace cnn {

std::span<const MatrixUnit> matrix_units() {
  using enum LaneBits::Bit;
  using enum Instructions;
  constexpr Element f16 = Element::f16;
  constexpr Element u8 = Element::u8;
  static const std::vector<MatrixUnit> units = [] {
    // Any lanes would do. NVIDIA's local memory is twice as fast where neighbours read in pairs.
    const auto dot = [](std::string_view name, Instructions instructions, Element element,
                        const LaneBits& terms) {
      const LaneBits channel{l1, l2, l3};
      const LaneBits cell{l0, l4};
      return MatrixUnit{name,          instructions,   element, 32, {channel, terms},
                        {cell, terms}, {channel, cell}};
    };
    const LaneBits of_8{l0, l1, l2};
    const LaneBits of_16{l0, l1, l2, l3};
    const LaneBits group{l2, l3, l4};  // PTX's groupID.
    // clang-format off
    return std::vector<MatrixUnit>{
        dot("HALVES", halves, f16, {e0, e1, e2, e3, e4}),
        dot("FDOT2", amd_half_dots, f16, {e0}),
        dot("BYTE_DOTS", byte_dots, u8, {e0, e1}),
        dot("SDOT4", amd_signed_dots, u8, {e0, e1}),
        dot("SUDOT4", amd_mixed_dots, u8, {e0, e1}),
        dot("DP4A", dp4a, u8, {e0, e1}),
        // Then the weights, the values and the sums, each as its rows and its columns.
        {"XMX8_F16", xmx_8, f16, 8,
         {{e1, e2, e3}, {e0, l0, l1, l2}}, {of_8, {e0, e1, e2, e3}}, {{e0, e1, e2}, of_8}},
        {"XMX8_U8", xmx_8, u8, 8,
         {{e2, e3, e4}, {e0, e1, l0, l1, l2}}, {of_8, {e0, e1, e2, e3, e4}}, {{e0, e1, e2}, of_8}},
        {"XMX16_F16", xmx_16, f16, 16,
         {{e0, e1, e2}, of_16}, {of_16, {e0, e1, e2, e3}}, {{e0, e1, e2}, of_16}},
        {"XMX16_U8", xmx_16, u8, 16,
         {{e1, e2, e3}, {e0, l0, l1, l2, l3}}, {of_16, {e0, e1, e2, e3, e4}}, {{e0, e1, e2}, of_16}},
        {"RDNA3_F16", rdna3_wmma, f16, 32,
         {of_16, {e0, e1, e2, e3}}, {of_16, {e0, e1, e2, e3}}, {{l4, e0, e1, e2}, of_16}},
        {"RDNA3_U8", rdna3_wmma, u8, 32,
         {of_16, {e0, e1, e2, e3}}, {of_16, {e0, e1, e2, e3}}, {{l4, e0, e1, e2}, of_16}},
        {"RDNA4_F16", rdna4_wmma, f16, 32,
         {of_16, {e0, e1, l4, e2}}, {of_16, {e0, e1, l4, e2}}, {{e0, e1, e2, l4}, of_16}},
        {"RDNA4_U8", rdna4_wmma, u8, 32,
         {of_16, {e0, e1, e2, l4}}, {of_16, {e0, e1, e2, l4}}, {{e0, e1, e2, l4}, of_16}},
        {"TURING_F16", turing_mma, f16, 32,
         {{l2, l3, l4, e1}, {e0, l0, l1}}, {group, {e0, l0, l1}}, {{l2, l3, l4, e1}, {e0, l0, l1}}},
        {"TURING_U8", turing_mma, u8, 32,
         {group, {e0, e1, l0, l1}}, {group, {e0, e1, l0, l1}}, {group, {e0, l0, l1}}},
        {"AMPERE_F16", mma_sync, f16, 32,
         {{l2, l3, l4, e1}, {e0, l0, l1, e2}}, {group, {e0, l0, l1, e1}},
         {{l2, l3, l4, e1}, {e0, l0, l1}}},
        {"AMPERE_U8", mma_sync, u8, 32,
         {{l2, l3, l4, e2}, {e0, e1, l0, l1, e3}}, {group, {e0, e1, l0, l1, e2}},
         {{l2, l3, l4, e1}, {e0, l0, l1}}}};
    // clang-format on
  }();
  return units;
}

const MatrixUnit* best_unit(const Capabilities& device, Element element, bool dot_product) {
  const MatrixUnit* best = nullptr;
  for (const MatrixUnit& unit : matrix_units()) {
    if (unit.element == element && device.has(unit.instructions) &&
        unit.is_dot_product() == dot_product)
      best = &unit;
  }
  return best;
}

Source& MatrixUnit::define_in(Source& source) const {
  const auto count_and_code = [&](const char* count, const std::string& code,
                                  const LaneBits& bits) {
    source.define(count, bits.count()).define_code(code + "(lane)", bits.code());
  };
  count_and_code("CHANNEL_LANES", "CHANNEL_LANE", sums.row.of_lanes());
  count_and_code("UNIT_CELLS", "VALUE_CELL", values.row);
  count_and_code("VALUE_PARTS", "VALUE_PART", values.column.of_lanes());
  count_and_code("WEIGHT_SLOTS", "WEIGHT_SLOT",
                 weights.row.then(weights.column).of_lanes().sorted());
  const bool is_intels =
      instructions == Instructions::xmx_8 || instructions == Instructions::xmx_16;
  const std::string fragment = (element == Element::u8 ? "int" : "float") +
                               (is_dot_product() ? "" : literal(sums.elements()));
  const LaneBits cells = sums.column.of_elements();
  return source.define(fmt::format("UNIT_{}", name), 1)
      .define("LANES", lanes)
      .define_code("Fragment", fragment)
      .define("WEIGHT_WORDS", weights.elements() * size_of(element) / 4)
      .define("VALUE_WORDS", values.elements() * size_of(element) / 4)
      .define("LANE_CHANNELS", sums.row.of_elements().count())
      .define("LANE_CELLS", cells.count())
      .define_code("SUM_INDEX(channel, cell)",
                   fmt::format("({} | {})", sums.row.of_elements().element_code("channel"),
                               cells.element_code("cell")))
      .define_code("CELL_OF(lane, element)", sums.column.code())
      .define_code("SUM_CELL(lane, cell)", "CELL_OF(lane, SUM_INDEX(0, cell))")
      .define("VALUE_FLIP", instructions == Instructions::amd_signed_dots ? 128 : 0)
      .define("SUMS_IN_RUNS", sums_in_runs())
      .define_code("UNIT_ATTRIBUTES",
                   is_intels ? "__attribute__((intel_reqd_sub_group_size(LANES)))" : "");
}

}  // namespace cnn
