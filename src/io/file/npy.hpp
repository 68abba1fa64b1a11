#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cnn/output_file.hpp"
#include "io/file/input_file.hpp"

namespace cnn {

/// The header of a NumPy .npy file: an array of numbers.
struct NpyHeader {
  char kind = 'f';  ///< 'f' for floats, 'i' and 'u' for signed and unsigned integers, 'b' for bool.
  std::size_t value_bytes = 4;
  std::vector<std::size_t> dimensions;
  std::size_t data_offset = 0;
  bool big_endian = false;
  bool fortran_order = false;  ///< The first axis varies fastest.

  /// The length of the first axis.
  [[nodiscard]] std::size_t rows() const { return dimensions.empty() ? 1 : dimensions.front(); }
  [[nodiscard]] std::size_t values_per_row() const;
  /// Such as "float32 [100, 10]".
  [[nodiscard]] std::string describe() const;
};

bool is_npy(const InputFile& file);

/// Also checks that the file holds just what its header claims.
NpyHeader read_npy_header(const InputFile& file);

/// The header of a .npy file or of one of MNIST's idx files, if it is either.
std::optional<NpyHeader> find_array(const InputFile& file);

/// Fills `bytes` with whole rows from row `first` on, little-endian and in C order.
void read_npy_rows(const InputFile& file, const NpyHeader& array, std::size_t first,
                   std::span<std::byte> bytes);

/// The values of the first `rows` rows in C order, whatever their type. Takes float or double.
template <class Number>
std::vector<Number> read_npy_numbers(const InputFile& file, const NpyHeader& array,
                                     std::size_t rows);

/// `type` is such as "<f4".
void write_npy_header(OutputFile& file, std::string_view type,
                      const std::vector<std::size_t>& dimensions);
void write_npy_matrix(OutputFile& file, const std::vector<float>& values, std::size_t columns);

}  // namespace cnn
