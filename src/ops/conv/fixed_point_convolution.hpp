#pragma once

#include <cstdint>
#include <vector>

#include "ops/conv/grouped_tile.hpp"

namespace cnn {

/// Convolution as conv::FixedPoint defines it. The caller's own integers are part of it, so it is
/// not in the list of algorithms. The layer's weights are whole numbers, less their zero point.
class FixedPointConvolution final : public GroupedTile {
 public:
  struct Scaling {
    int input_zero;
    int output_zero;
    std::int32_t multiplier;
    int shift;
  };

  FixedPointConvolution(const Scaling& scaling, std::vector<std::int32_t> bias)
      : scaling_(scaling), bias_(std::move(bias)) {}

  /// The most products that an int32 sum is sure to hold.
  static constexpr int longest_sum = INT32_MAX / (255 * 255);

  [[nodiscard]] std::string_view name() const override { return "fixed_point_convolution"; }
  [[nodiscard]] Recipe prepare(const Task& task, const Settings& settings) const override;

 private:
  Scaling scaling_;
  std::vector<std::int32_t> bias_;
};

}  // namespace cnn
