#include "core/convert.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "core/narrow_float.hpp"

namespace cnn {
namespace {

struct HalfBits {
  std::uint16_t bits;
};
struct BrainBits {
  std::uint16_t bits;
};
struct TruthByte {
  std::uint8_t byte;
};

template <class Visit>
void with_stored_type(ValueType type, const Visit& visit) {
  switch (type) {
    case ValueType::float32:
      return visit(float{});
    case ValueType::float16:
      return visit(HalfBits{});
    case ValueType::bfloat16:
      return visit(BrainBits{});
    case ValueType::float64:
      return visit(double{});
    case ValueType::int8:
      return visit(std::int8_t{});
    case ValueType::uint8:
      return visit(std::uint8_t{});
    case ValueType::int32:
      return visit(std::int32_t{});
    case ValueType::int64:
      return visit(std::int64_t{});
    case ValueType::boolean:
      return visit(TruthByte{});
  }
}

double widened(auto number) { return static_cast<double>(number); }
double widened(HalfBits half) { return from_fp16(half.bits); }
double widened(BrainBits half) { return from_bf16(half.bits); }
double widened(TruthByte truth) { return truth.byte != 0 ? 1 : 0; }

/// These return whether the value fits.
bool narrow_into(std::floating_point auto& number, double value, Misfit /*misfit*/) {
  number = static_cast<std::remove_reference_t<decltype(number)>>(value);
  return true;
}

bool narrow_into(HalfBits& half, double value, Misfit misfit) {
  half.bits = to_fp16(static_cast<float>(value));
  return misfit == Misfit::round || !std::isfinite(value) || std::isfinite(from_fp16(half.bits));
}

bool narrow_into(BrainBits& half, double value, Misfit /*misfit*/) {
  half.bits = std::isnan(value) ? 0x7fc0 : to_bf16(static_cast<float>(value));
  return true;
}

bool narrow_into(TruthByte& truth, double value, Misfit misfit) {
  truth.byte = std::nearbyint(value) != 0 ? 1 : 0;
  return misfit == Misfit::round || value == truth.byte;
}

template <std::integral Whole>
bool narrow_into(Whole& number, double value, Misfit misfit) {
  // One past the largest is a power of two, which a double holds exactly.
  constexpr double limit = 2.0 * (1ULL << (std::numeric_limits<Whole>::digits - 1));
  const double nearest = std::nearbyint(value);
  const bool fits = nearest >= (std::is_signed_v<Whole> ? -limit : 0) && nearest < limit;
  number = fits ? static_cast<Whole>(nearest) : 0;
  return fits && (misfit == Misfit::round || nearest == value);
}

template <class From, class To>
void convert_each(const std::byte* from, std::byte* to, std::size_t first, std::size_t end,
                  Misfit misfit) {
  for (std::size_t index = first; index < end; ++index) {
    From given{};
    To made{};
    std::memcpy(&given, from + index * sizeof given, sizeof given);
    if (!narrow_into(made, widened(given), misfit)) throw MisfitValue{index, widened(given)};
    std::memcpy(to + index * sizeof made, &made, sizeof made);
  }
}

#ifdef __x86_64__
// NOLINTBEGIN(portability-simd-intrinsics)

/// The processor's own fetching stops at each page.
void fetch_ahead_of(const std::byte* place) {
  constexpr std::uintptr_t distance = 2048;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end, which a pointer must not.
  _mm_prefetch(reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(place) + distance),
               _MM_HINT_T1);
}

void store_piece(std::byte* to, __m128i piece, bool streamed) {
  if (streamed) return _mm_stream_si128(reinterpret_cast<__m128i*>(to), piece);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), piece);
}

/// These two return how many values they have done. This one does none if any is too large for a
/// half.
__attribute__((target("avx2,f16c"))) std::size_t narrow_with_f16c(const std::byte* from,
                                                                  std::byte* to, std::size_t count,
                                                                  bool streamed) {
  constexpr float past_every_half = 65520;  // The least size that is rounded to infinity.
  __m256 too_large = _mm256_setzero_ps();
  count -= count % 8;
  for (std::size_t index = 0; index < count; index += 8) {
    fetch_ahead_of(from + 4 * index);
    const __m256 values = _mm256_loadu_ps(reinterpret_cast<const float*>(from) + index);
    const __m256 sizes = _mm256_andnot_ps(_mm256_set1_ps(-0.F), values);
    too_large =
        _mm256_or_ps(too_large, _mm256_cmp_ps(sizes, _mm256_set1_ps(past_every_half), _CMP_GE_OQ));
    store_piece(to + 2 * index, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT), streamed);
  }
  if (streamed) _mm_sfence();
  return _mm256_movemask_ps(too_large) == 0 ? count : 0;
}

std::size_t stream_bytes(const std::byte* from, std::byte* to, std::size_t count) {
  count -= count % sizeof(__m128i);
  for (std::size_t at = 0; at < count; at += sizeof(__m128i)) {
    if (at % 64 == 0) fetch_ahead_of(from + at);
    store_piece(to + at, _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)), true);
  }
  _mm_sfence();
  return count;
}

// NOLINTEND(portability-simd-intrinsics)
#endif

/// Nearly all that a GPU is given passes through here. Returns how many values it has done.
std::size_t convert_quickly([[maybe_unused]] ValueType from_type,
                            [[maybe_unused]] const std::byte* from,
                            [[maybe_unused]] ValueType to_type, [[maybe_unused]] std::byte* to,
                            [[maybe_unused]] std::size_t count, [[maybe_unused]] Stores stores) {
#ifdef __x86_64__
  constexpr std::size_t values_worth_a_fence = 4096;
  const bool streamed = stores == Stores::streamed && count >= values_worth_a_fence &&
                        reinterpret_cast<std::uintptr_t>(to) % sizeof(__m128i) == 0;
  if (from_type == to_type && streamed)
    return stream_bytes(from, to, count * size_of(to_type)) / size_of(to_type);
  if (from_type == ValueType::float32 && to_type == ValueType::float16 &&
      __builtin_cpu_supports("avx2"))
    return narrow_with_f16c(from, to, count, streamed);
#endif
  return 0;
}

/// In whole numbers, which compilers vectorise.
void narrow_to_bf16(const std::byte* from, std::byte* to, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, from + index * sizeof bits, sizeof bits);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    const auto half = static_cast<std::uint16_t>(is_nan ? 0x7fc0 : round_off(bits, 16) >> 16);
    std::memcpy(to + index * sizeof half, &half, sizeof half);
  }
}

}  // namespace

void convert(ValueType from_type, const std::byte* from, ValueType to_type, std::byte* to,
             std::size_t count, Misfit misfit, Stores stores) {
  const std::size_t done = convert_quickly(from_type, from, to_type, to, count, stores);
  if (from_type == to_type) {
    std::copy(from + done * size_of(to_type), from + count * size_of(to_type),
              to + done * size_of(to_type));
    return;
  }
  if (from_type == ValueType::float32 && to_type == ValueType::bfloat16)
    return narrow_to_bf16(from, to, count);
  with_stored_type(from_type, [&]<class From>(From) {
    with_stored_type(to_type,
                     [&]<class To>(To) { convert_each<From, To>(from, to, done, count, misfit); });
  });
}

}  // namespace cnn
