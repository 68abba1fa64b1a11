#include "engine/calibrate/ranges.hpp"

#include <algorithm>

#include "core/fail.hpp"

#include "graph/exactness.hpp"

namespace cnn {
namespace {

/// So many images may be odd: one in 32, which is less than the share of classes that may change.
std::size_t most_odd(std::size_t images) {
  return images < 3 ? 0 : std::max<std::size_t>(images / 32, 1);
}

/// Zero, and all but the lowest and the highest few of the images' ends.
Range without_the_widest(Ranges images) {
  const auto nth = images.begin() + static_cast<std::ptrdiff_t>(most_odd(images.size()));
  std::ranges::nth_element(images, nth, std::less{}, &Range::low);
  const float low = nth->low;
  std::ranges::nth_element(images, nth, std::greater{}, &Range::high);
  return {std::min(low, 0.F), std::max(nth->high, 0.F)};
}

Range widened(Range range, float share) {
  const float margin = share * (range.high - range.low);
  return {range.low - margin, range.high + margin};
}

/// The widest few still count where they are only a little wider than the rest.
Range with_the_close(Range range, const Ranges& images) {
  const Range close = widened(range, 0.25F);
  for (const auto [low, high] : images) {
    if (low >= close.low) range.low = std::min(range.low, low);
    if (high <= close.high) range.high = std::max(range.high, high);
  }
  return range;
}

/// Whole numbers must stay exact, and an integer sum within 32 bits.
void spare_what_cannot_be_int8(const Graph& fused, Ranges& ranges) {
  const std::vector<bool> exact = made_of_integers(fused);
  for (ValueId value = 0; value <= fused.last(); ++value) {
    if (fused.domain_of(value) <= Domain::byte) ranges[value] = {0, 255};
    if (fused.is_input(value)) continue;
    const Layer& layer = fused.layer_of(value);
    if (exact[value] || is_arg_max(layer)) ranges[value] = in_floats;
    const auto* convolution = std::get_if<Convolution>(&layer.operation);
    if (convolution != nullptr &&
        convolution->weights->size() / convolution->outputs > longest_integer_sum)
      ranges[layer.inputs.front()] = in_floats;
  }
}

}  // namespace

UsualRanges::UsualRanges(const Graph& fused, const std::vector<Ranges>& extremes) {
  const std::size_t count = extremes.front().size();
  std::vector<std::size_t> far_values(count);
  for (const Ranges& ends : extremes) {
    if (std::ranges::count(ends, in_floats) > 0) {
      if (fused.is_output(static_cast<ValueId>(ranges.size()))) {
        fail("calibration image {} gives values that are not finite",
             std::ranges::find(ends, in_floats) - ends.begin());
      }
      ranges.push_back(in_floats);
      continue;
    }
    const Range core = without_the_widest(ends);
    const Range distant = widened(core, 1);
    for (std::size_t image = 0; image < count; ++image) {
      const auto [low, high] = ends[image];
      // The input alone is enough to make an image odd.
      if (low < distant.low || high > distant.high)
        far_values[image] += ranges.empty() ? extremes.size() : 1;
    }
    ranges.push_back(with_the_close(core, ends));
  }
  for (std::size_t image = 0; image < count; ++image) {
    if (2 * far_values[image] <= extremes.size()) images.push_back(image);
  }
  spare_what_cannot_be_int8(fused, ranges);
  for (ValueId value = 0; value <= fused.last(); ++value) {
    ranges[value] =
        fused.is_output(value) ? in_floats : fused.calibrated(value).value_or(ranges[value]);
  }
}

}  // namespace cnn
