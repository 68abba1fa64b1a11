#pragma once

#include <array>
#include <string_view>

#pragma GCC visibility push(default)
namespace cnn {

/// How a session stores and multiplies values. Sums are fp32, or int32 for int8.
enum class Precision { fp32, tf32, fp16, bf16, int8 };

inline constexpr std::array all_precisions{Precision::fp32, Precision::tf32, Precision::fp16,
                                           Precision::bf16, Precision::int8};

std::string_view to_string(Precision precision);

/// Throws an InputError that lists the valid names.
Precision parse_precision(std::string_view name);

}  // namespace cnn
#pragma GCC visibility pop
