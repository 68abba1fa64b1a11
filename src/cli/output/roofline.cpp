#include "output/roofline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cnn::cli {
namespace {

/// Whole powers of ten, between two places in the picture.
struct LogAxis {
  LogAxis(const std::vector<double>& values, double from, double to)
      : first(static_cast<int>(std::floor(std::log10(std::ranges::min(values))))),
        last(static_cast<int>(std::floor(std::log10(std::ranges::max(values)))) + 1),
        start(from),
        end(to) {}

  [[nodiscard]] double place_of(double value) const {
    return start + (end - start) * (std::log10(value) - first) / (last - first);
  }

  int first;
  int last;
  double start;
  double end;
};

}  // namespace

std::string roofline_svg(const Roofline& roofline) {
  const double ridge = roofline.peak / roofline.bandwidth;
  std::vector<double> intensities{ridge / 2, ridge};
  std::vector<double> rates{roofline.peak / 2, roofline.peak};
  for (const RooflinePoint& point : roofline.points) {
    intensities.push_back(point.intensity);
    rates.push_back(point.rate);
  }
  const LogAxis x(intensities, 80, 690);
  const LogAxis y(rates, 370, 15);

  std::string svg =
      R"(<svg class="roofline" viewBox="0 0 720 420" role="img" aria-label="Roofline plot">)";
  for (int power = x.first; power <= x.last; ++power) {
    const double value = std::pow(10, power);
    svg += fmt::format(
        R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="388">{3:g}</text>)",
        x.place_of(value), y.start, y.end, value);
  }
  for (int power = y.first; power <= y.last; ++power) {
    const double value = std::pow(10, power);
    svg += fmt::format(
        R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text x="52" y="{0:.1f}" dy="4">{3:g}</text>)",
        y.place_of(value), x.start, x.end, value / 1e9);
  }
  const double lowest = std::max(std::pow(10, x.first), std::pow(10, y.first) / roofline.bandwidth);
  svg += fmt::format(R"(<path class="roof" d="M{:.1f} {:.1f}L{:.1f} {:.1f}H{}"/>)",
                     x.place_of(lowest), y.place_of(lowest * roofline.bandwidth), x.place_of(ridge),
                     y.place_of(roofline.peak), x.end);
  for (int number = 0; const RooflinePoint& point : roofline.points) {
    svg += fmt::format(
        R"(<circle cx="{0:.1f}" cy="{1:.1f}" r="9"/><text x="{0:.1f}" y="{1:.1f}" dy="3.5">{2}</text>)",
        x.place_of(point.intensity), y.place_of(point.rate), ++number);
  }
  return svg + R"svg(<text x="385" y="412">Operations a byte</text>)svg"
               R"svg(<text transform="translate(14 192) rotate(-90)">GFLOP/s</text></svg>)svg"
               "\n";
}

}  // namespace cnn::cli
