#include "io/images/byte_rows.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace cnn {
namespace {

void transpose_bytes(const ByteRows& from, const ByteRows& to) {
  for (int row = 0; row < from.count; ++row) {
    for (int column = 0; column < from.width; ++column) to[column][row] = from[row][column];
  }
}

void sum_bytes(const ByteRows& terms, const std::int16_t* weights, int shift, std::uint8_t* to) {
  for (int column = 0; column < terms.width; ++column) {
    int sum = 1 << (shift - 1);
    for (int row = 0; row < terms.count; ++row) sum += weights[row] * terms[row][column];
    to[column] = static_cast<std::uint8_t>(std::clamp(sum >> shift, 0, 255));
  }
}

#ifdef __SSE2__

/// A struct, since a template argument would lose the type's attributes.
struct ByteVector {
  __m128i bytes;
};
using ByteBlock = std::array<ByteVector, vector_bytes>;

__m128i load_vector(const std::uint8_t* from) {
  return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
}

void store_vector(std::uint8_t* to, __m128i bytes) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), bytes);
}

/// A perfect shuffle of the block's 256 bytes. It turns each byte's 8-bit place left by one bit, so
/// that four of them swap its row and its column.
[[gnu::always_inline]] inline ByteBlock riffled(const ByteBlock& block) {
  ByteBlock result;
#pragma GCC unroll 8
  for (std::size_t row = 0; row < 8; ++row) {
    result[2 * row].bytes = _mm_unpacklo_epi8(block[row].bytes, block[row + 8].bytes);
    result[2 * row + 1].bytes = _mm_unpackhi_epi8(block[row].bytes, block[row + 8].bytes);
  }
  return result;
}

void transpose_block(const ByteRows from, const ByteRows to) {
  ByteBlock block;
#pragma GCC unroll 16
  for (int row = 0; row < vector_bytes; ++row) block[row].bytes = load_vector(from[row]);
  block = riffled(riffled(riffled(riffled(block))));
#pragma GCC unroll 16
  for (int row = 0; row < vector_bytes; ++row) store_vector(to[row], block[row].bytes);
}

/// Takes two rows at a time: their bytes are paired as 16-bit numbers, and each pair is multiplied
/// by the two weights and added in one instruction.
void sum_block(const ByteRows terms, const std::int16_t* weights, int shift, std::uint8_t* to) {
  const __m128i zero = _mm_setzero_si128();
  std::array<ByteVector, 4> sums;
  sums.fill({_mm_set1_epi32(1 << (shift - 1))});
  for (int row = 0; row < terms.count; row += 2) {
    int both_weights = 0;
    std::memcpy(&both_weights, weights + row, sizeof both_weights);
    const auto add = [factors = _mm_set1_epi32(both_weights)](ByteVector& sum, __m128i pairs) {
      sum.bytes = _mm_add_epi32(sum.bytes, _mm_madd_epi16(pairs, factors));
    };
    const __m128i upper = load_vector(terms[row]);
    const __m128i lower = load_vector(terms[std::min(row + 1, terms.count - 1)]);
    const __m128i left = _mm_unpacklo_epi8(upper, lower);
    const __m128i right = _mm_unpackhi_epi8(upper, lower);
    add(sums[0], _mm_unpacklo_epi8(left, zero));
    add(sums[1], _mm_unpackhi_epi8(left, zero));
    add(sums[2], _mm_unpacklo_epi8(right, zero));
    add(sums[3], _mm_unpackhi_epi8(right, zero));
  }
  const auto narrowed = [bits = _mm_cvtsi32_si128(shift)](ByteVector one, ByteVector other) {
    return _mm_packs_epi32(_mm_sra_epi32(one.bytes, bits), _mm_sra_epi32(other.bytes, bits));
  };
  store_vector(to, _mm_packus_epi16(narrowed(sums[0], sums[1]), narrowed(sums[2], sums[3])));
}

#else

constexpr auto transpose_block = transpose_bytes;
constexpr auto sum_block = sum_bytes;

#endif

}  // namespace

// In both, the last block overlaps the one before it, so that there is no remainder.

void transpose(const ByteRows& from, const ByteRows& to) {
  if (std::min(from.count, from.width) < vector_bytes) return transpose_bytes(from, to);
  for (int top = 0; top < from.count; top += vector_bytes) {
    const int row = std::min(top, from.count - vector_bytes);
    for (int left = 0; left < from.width; left += vector_bytes) {
      const int column = std::min(left, from.width - vector_bytes);
      transpose_block({from[row] + column, from.stride, vector_bytes, vector_bytes},
                      {to[column] + row, to.stride, vector_bytes, vector_bytes});
    }
  }
}

void sum_rows(const ByteRows& from, const RowSums& sums, const ByteRows& to) {
  const std::ptrdiff_t stride = from.stride;
  const int width = from.width;
  for (int row = 0; row < to.count; ++row) {
    const auto [first, count, shift, offset] = sums.sums[row];
    const std::int16_t* weights = &sums.weights[offset];
    std::uint8_t* terms = from[first];
    std::uint8_t* result = to[row];
    if (width < vector_bytes) {
      sum_bytes({terms, stride, count, width}, weights, shift, result);
      continue;
    }
    for (int left = 0; left < width; left += vector_bytes) {
      const int column = std::min(left, width - vector_bytes);
      sum_block({terms + column, stride, count, vector_bytes}, weights, shift, result + column);
    }
  }
}

}  // namespace cnn
