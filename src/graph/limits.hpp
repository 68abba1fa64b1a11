#pragma once

#include <cstddef>

namespace cnn::limits {

inline constexpr int side = 1 << 15;                 ///< Of a map, window, stride or padding.
inline constexpr std::size_t tensor_size = 1 << 28;  ///< Values for one image, or in one filter.
inline constexpr std::size_t layers = 10'000;
inline constexpr int attention_depth = 512;  ///< A work-item holds a whole query.
inline constexpr int batch = 1 << 16;

}  // namespace cnn::limits
