#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// The two loops that a resize is made of. A sum of whole rows is the same for every byte, whatever
// channel it belongs to, so columns are summed as the rows of a transposed strip.
namespace cnn {

/// A view of `count` rows of `width` bytes.
struct ByteRows {
  std::uint8_t* first = nullptr;
  std::ptrdiff_t stride = 0;
  int count = 0;
  int width = 0;

  std::uint8_t* operator[](std::ptrdiff_t row) const { return first + row * stride; }
};

/// The bytes in a vector register, and so the side of a block that is transposed at once.
inline constexpr int vector_bytes = 16;

/// Each row of a result as a weighted sum of neighbouring rows.
struct RowSums {
  struct Sum {
    int first = 0;  ///< Counted from `start`.
    int count = 0;
    int shift = 0;  ///< Its weights add up to 2 to this power.
    std::size_t weights = 0;
  };

  int start = 0;   ///< The first row that any sum takes.
  int length = 0;  ///< The rows from there to the last.
  std::vector<Sum> sums;
  std::vector<std::int16_t> weights;  ///< Each sum's are padded to an even number with a zero.

  [[nodiscard]] int results() const { return static_cast<int>(sums.size()); }
};

void transpose(const ByteRows& from, const ByteRows& to);

/// Rounds and clamps each sum to a byte. `from` begins at the row `sums.start`.
void sum_rows(const ByteRows& from, const RowSums& sums, const ByteRows& to);

}  // namespace cnn
