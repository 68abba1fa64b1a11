#include "io/images/resize_filter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

namespace cnn {
namespace {

struct ResizeFilter {
  double (*weight)(double distance);  ///< For a distance below the radius.
  double radius;
};

double triangle_weight(double x) { return 1 - x; }

/// Mitchell and Netravali, "Reconstruction Filters in Computer Graphics", with B + 2C = 1.
template <int Thirds>
double cubic_weight(double x) {
  constexpr double b = Thirds / 3.0;
  constexpr double c = (1 - b) / 2;
  if (x < 1) return ((12 - 9 * b - 6 * c) * x + (12 * b + 6 * c - 18)) * x * x + (6 - 2 * b);
  return (((-b - 6 * c) * x + (6 * b + 30 * c)) * x - (12 * b + 48 * c)) * x + (8 * b + 24 * c);
}

double lanczos_weight(double x) {
  const double angle = std::numbers::pi * x;
  return x < 1e-9 ? 1 : 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle);
}

ResizeFilter filter_for(const AxisResize& axis, std::optional<Interpolation> interpolation) {
  if (interpolation == Interpolation::bilinear) return {triangle_weight, 1};
  if (interpolation == Interpolation::lanczos) return {lanczos_weight, 3};
  return {interpolation || axis.to > axis.from ? cubic_weight<0> : cubic_weight<1>, 2};
}

/// Appends weights in fixed point, with as many bits as 16-bit weights and a 32-bit sum allow. Each
/// takes up the rounding of those before it, so that a flat picture stays exactly as it is.
void append_sum(RowSums& sums, int first, std::span<const double> weights) {
  constexpr int most_bits = 22;
  const double total = std::reduce(weights.begin(), weights.end());
  const double largest = std::ranges::max(weights) / total;
  int shift = most_bits;
  while (largest * (1 << shift) > 32'000) --shift;
  sums.sums.push_back({first, static_cast<int>(weights.size()), shift, sums.weights.size()});
  const double scale = (1 << shift) / total;
  double exact = 0.5;
  int given = 0;
  for (const double weight : weights) {
    exact += weight * scale;
    const int reached = static_cast<int>(std::floor(exact));
    sums.weights.push_back(static_cast<std::int16_t>(reached - given));
    given = reached;
  }
  if (weights.size() % 2 != 0) sums.weights.push_back(0);
}

/// Pillow adds up its steps, and the rounding of that settles which pixel a tie takes.
RowSums nearest_sums(const AxisResize& axis) {
  const double step = axis.from / static_cast<double>(axis.to);
  double place = step / 2;
  for (std::int64_t index = 0; index < axis.first; ++index) place += step;
  std::vector<int> sources(axis.count);
  for (int& source : sources) {
    const int upright = std::min(static_cast<int>(place), axis.from - 1);
    source = axis.mirrored ? axis.from - 1 - upright : upright;
    place += step;
  }
  const auto [first, last] = std::ranges::minmax(sources);
  RowSums result{.start = first, .length = last + 1 - first};
  for (const int source : sources) append_sum(result, source - first, std::array{1.0});
  return result;
}

}  // namespace

RowSums sums_for(const AxisResize& axis, std::optional<Interpolation> interpolation) {
  if (interpolation == Interpolation::nearest) return nearest_sums(axis);
  const ResizeFilter filter = filter_for(axis, interpolation);
  const double step = axis.from / static_cast<double>(axis.to);
  const double widening = axis.antialiased ? std::max(step, 1.0) : 1;
  const double narrowing = 1 / widening;
  const auto inside = [&](int index) { return std::clamp(index, 0, axis.from - 1); };
  RowSums result{.start = axis.from};
  result.sums.reserve(axis.count);
  std::vector<double> weights;
  int end = 0;
  for (std::int64_t index = axis.first; index < axis.first + axis.count; ++index) {
    const auto place = static_cast<double>(axis.mirrored ? axis.to - 1 - index : index);
    const double centre = (place + 0.5) * step - 0.5;
    int low = static_cast<int>(std::floor(centre - filter.radius * widening)) + 1;
    int high = static_cast<int>(std::ceil(centre + filter.radius * widening)) - 1;
    // Pillow leaves out what lies past an edge, where a plain stretch repeats the edge.
    if (interpolation) {
      low = inside(low);
      high = inside(high);
    }
    const int first = inside(low);
    weights.assign(inside(high) - first + 1, 0);
    for (int source = low; source <= high; ++source)
      weights[inside(source) - first] += filter.weight(std::abs(source - centre) * narrowing);
    append_sum(result, first, weights);
    result.start = std::min(result.start, first);
    end = std::max(end, inside(high) + 1);
  }
  result.length = end - result.start;
  for (RowSums::Sum& sum : result.sums) sum.first -= result.start;
  return result;
}

}  // namespace cnn
