#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace cnn::reference {

/// Rounds once, as a device's fma does. MinGW's std::fma rounds several times.
inline float multiply_add(float left, float right, float addend) {
  const double product = static_cast<double>(left) * right;  // Which is exact.
  const double sum = product + addend;
  const double added = sum - product;
  const double lost = (product - (sum - added)) + (addend - added);
  // An inexact sum is made odd, so that it cannot pass for a tie between two floats.
  const bool stays = !std::isfinite(sum) || lost == 0 || std::bit_cast<std::uint64_t>(sum) % 2 == 1;
  return static_cast<float>(
      stays ? sum : std::nextafter(sum, lost * std::numeric_limits<double>::infinity()));
}

}  // namespace cnn::reference
