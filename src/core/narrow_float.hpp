#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

// Conversions between float and the narrower formats of devices. All round to nearest.
namespace cnn {

/// Clears the `dropped` lowest bits of a finite float, with ties to even.
constexpr std::uint32_t round_off(std::uint32_t bits, int dropped) {
  const std::uint32_t unit = 1U << dropped;
  return (bits + unit / 2 - 1 + ((bits >> dropped) & 1)) & ~(unit - 1);
}

inline float to_tf32(float value) {
  return std::bit_cast<float>(round_off(std::bit_cast<std::uint32_t>(value), 13));
}

inline std::uint16_t to_bf16(float value) {
  return round_off(std::bit_cast<std::uint32_t>(value), 16) >> 16;
}

inline float from_bf16(std::uint16_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16);
}

inline constexpr float largest_fp16 = 65504;

inline std::uint16_t to_fp16(float value) {
  const std::uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::abs(value);
  if (std::isnan(size)) return 0x7e00;
  if (size >= 65520) return sign | 0x7c00;
  if (size < 0x1p-14F) return sign | static_cast<std::uint32_t>(std::lrint(size * 0x1p24F));
  return sign | (round_off(std::bit_cast<std::uint32_t>(size * 0x1p-112F), 13) >> 13);
}

inline float from_fp16(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t size = (bits & 0x7fffU) << 13;
  const bool finite = (bits & 0x7c00) != 0x7c00;
  return std::bit_cast<float>(sign | size | (finite ? 0 : 0x7f800000)) * 0x1p112F;
}

}  // namespace cnn
