#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace cnn {

/// The calibrated range of a value that stays in floats: no 256 numbers cover it.
inline constexpr Range in_floats{};

/// A stored number q stands for (q - zero_point) * scale. The default suits floats.
struct Quantisation {
  float scale = 1;
  int zero_point = 0;

  /// The one whose 256 numbers cover `range`, and hold zero exactly.
  static Quantisation covering(Range range);

  [[nodiscard]] float quantise(float real) const {
    return real / scale + static_cast<float>(zero_point);
  }
  [[nodiscard]] float dequantise(float stored) const {
    return (stored - static_cast<float>(zero_point)) * scale;
  }
  bool operator==(const Quantisation&) const = default;
};

/// A convolution in integers. With sum = Σ weight * (input - its zero point) in int32, a
/// quantised output is fma(sum, scale, bias) in float32, then clamped and rounded.
struct IntegerFilter {
  std::vector<std::int8_t> weights;  ///< Ordered as Convolution::weights; ±127 at most.
  std::vector<float> scale;          ///< [output]
  std::vector<float> bias;           ///< [output]
};

IntegerFilter quantise(const Convolution& convolution, Quantisation input, Quantisation output);

/// The real numbers that its integer weights stand for.
Parameters rounded_weights(const Convolution& convolution);

/// Whether its results are channels' numbers, which no rounding may touch.
bool is_arg_max(const Layer& layer);

/// The most products that an int32 sum is sure to hold.
inline constexpr std::size_t longest_integer_sum = (1U << 31) / (255 * 127);

}  // namespace cnn
