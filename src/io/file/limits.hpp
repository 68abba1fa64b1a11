#pragma once

#include <cstddef>

// docs/limits.md lists these for users.

namespace cnn::limits {

inline constexpr std::size_t json_bytes = 16 << 20;   ///< A description or a safetensors header.
inline constexpr std::size_t text_bytes = 128 << 20;  ///< A file of labels, names or answers.
inline constexpr std::size_t text_lines = 1 << 22;
inline constexpr std::size_t line_bytes = 1 << 16;
inline constexpr std::size_t table_cells = 1 << 24;  ///< Rows times columns of a table of labels.
inline constexpr std::size_t surplus_labels = 1 << 20;  ///< An array's further ones are not read.
inline constexpr std::size_t gzip_bytes = 1 << 30;      ///< Unpacked.
inline constexpr std::size_t npz_array_bytes = std::size_t{1} << 31;  ///< Unpacked.
inline constexpr std::size_t kernel_bytes = 1 << 20;                  ///< A user's own OpenCL C.
inline constexpr std::size_t picture_bytes = 512 << 20;
inline constexpr std::size_t picture_pixels = 1 << 27;
inline constexpr int picture_kernel_side = 255;
inline constexpr std::size_t classes = 1 << 20;
inline constexpr std::size_t onnx_axes = 16;
inline constexpr int onnx_list = 1024;  ///< Axes, sizes or pads that one node is given.
inline constexpr std::size_t onnx_nodes = 100'000;
inline constexpr std::size_t onnx_values = 1 << 30;  ///< All constants, read or worked out.

}  // namespace cnn::limits
