#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cnn/output_file.hpp"
#include "io/file/input_file.hpp"

namespace cnn {

/// The header of a NumPy .npy file: a little-endian array of numbers, in C order.
struct NpyHeader {
  char kind = 'f';  ///< 'f' for floats, 'i' for signed integers and 'u' for unsigned ones.
  std::size_t value_bytes = 4;
  std::vector<std::size_t> dimensions;
  std::size_t data_offset = 0;

  /// Such as "float32 [100, 10]".
  [[nodiscard]] std::string describe() const;
};

bool is_npy(const InputFile& file);

/// Also checks that the file holds just what its header claims.
NpyHeader read_npy_header(const InputFile& file);

/// `type` is such as "<f4".
void write_npy_header(OutputFile& file, std::string_view type,
                      const std::vector<std::size_t>& dimensions);
void write_npy_matrix(OutputFile& file, const std::vector<float>& values, std::size_t columns);

}  // namespace cnn
