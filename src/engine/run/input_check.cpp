#include "engine/run/input_check.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "core/fail.hpp"

namespace cnn {
namespace {

/// Maps a float's bits to an integer of the same order, and back. NaNs lie beyond the infinities.
/// Compilers vectorise a search for the extremes of integers, but not of floats.
std::int32_t flip_negatives(std::int32_t bits) { return bits ^ ((bits >> 31) & 0x7fffffff); }

Range extremes(std::span<const float> values) {
  std::int32_t least = std::numeric_limits<std::int32_t>::max();
  std::int32_t most = std::numeric_limits<std::int32_t>::min();
  for (const float value : values) {
    const std::int32_t key = flip_negatives(std::bit_cast<std::int32_t>(value));
    least = std::min(least, key);
    most = std::max(most, key);
  }
  return {std::bit_cast<float>(flip_negatives(least)), std::bit_cast<float>(flip_negatives(most))};
}

bool is_finite(Range range) { return std::isfinite(range.low) && std::isfinite(range.high); }

}  // namespace

bool all_finite(std::span<const float> values) { return is_finite(extremes(values)); }

Range joined(Range one, Range other) {
  return {std::min(one.low, other.low), std::max(one.high, other.high)};
}

Range checked_range(std::span<const float> pixels, const Shape& shape, std::size_t first) {
  const Range range = extremes(pixels);
  if (is_finite(range)) return range;

  const auto bad = std::ranges::find_if(pixels, [](float value) { return !std::isfinite(value); });
  const std::size_t index = bad - pixels.begin();
  fail("image {} holds {} in channel {}, row {}, column {}", first + index / shape.size(),
       std::isnan(*bad) ? "NaN" : "an infinity", index % shape.size() / shape.pixels(),
       index % shape.pixels() / shape.width, index % shape.width);
}

void check_float_range(Range seen, const Normalisation& normalisation) {
  // Blank images tell nothing of their scale.
  if (normalisation.floats == Floats::prepared || seen.low >= seen.high) return;
  const bool like_unit = seen.low >= 0 && seen.high <= 1;
  const bool like_bytes = seen.low >= 0 && seen.high > 16 && seen.high <= 255;
  if (normalisation.assumed) {
    if (!like_bytes) return;
    fail(Missing::floats,
         "the float images span {:.4g} to {:.4g}, as raw pixels do, and nothing says what the "
         "model takes",
         seen.low, seen.high);
  }

  Range expected = empty_range;
  for (std::size_t channel = 0; channel < normalisation.mean.size(); ++channel) {
    for (const float byte : {0.F, 255.F}) {
      const float value = (byte - normalisation.mean[channel]) / normalisation.deviation[channel];
      expected = joined(expected, {value, value});
    }
  }
  const auto expects = [&](float white) {
    return std::max(std::abs(expected.low), std::abs(expected.high - white)) < white / 20;
  };
  const bool looks_raw = (like_unit && !expects(1)) || (like_bytes && !expects(255));
  const float largest = std::max(-seen.low, seen.high);
  const float usual = std::max(-expected.low, expected.high);
  const bool too_large = largest > 8 * std::max(usual, 2.F);
  const bool too_small = usual > 16 && largest < usual / 32;
  if (!too_large && (normalisation.floats || !(looks_raw || too_small))) return;
  fail(Missing::floats,
       "the float images span {:.4g} to {:.4g}{}, but the model takes about {:.3g} to {:.3g}",
       seen.low, seen.high, normalisation.floats ? " once normalised" : "", expected.low,
       expected.high);
}

}  // namespace cnn
