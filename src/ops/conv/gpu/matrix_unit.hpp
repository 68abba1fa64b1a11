#pragma once

#include <span>
#include <string_view>

#include "ops/base/source.hpp"
#include "ops/conv/gpu/lane_bits.hpp"

namespace cnn {

/// An instruction that does sums[channel][cell] += Σ weights[channel][term] * values[cell][term].
/// cl/conv/gpu/units.h has it under its name. A dot product is a unit whose lanes share nothing.
struct MatrixUnit {
  struct Operand {
    LaneBits row;
    LaneBits column;

    /// In one lane.
    [[nodiscard]] int elements() const { return row.then(column).of_elements().count(); }
  };

  std::string_view name;
  Instructions instructions;
  Element element;
  int lanes;
  Operand weights;
  Operand values;
  Operand sums;

  [[nodiscard]] bool is_dot_product() const { return sums.elements() == 1; }
  /// Whether it sums in halves, which must then be added to floats every few terms.
  [[nodiscard]] bool sums_in_runs() const { return instructions == Instructions::halves; }
  /// Defines its name, and what cl/conv/gpu/units.h and unit_tile.h want to know of it.
  Source& define_in(Source& source) const;
};

/// The least capable first.
std::span<const MatrixUnit> matrix_units();
/// The device's best dot product, or its best unit of the other kind. Null if it has none.
const MatrixUnit* best_unit(const Capabilities& device, Element element, bool dot_product);

}  // namespace cnn
