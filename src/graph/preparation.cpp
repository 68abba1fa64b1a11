#include "graph/preparation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "graph/limits.hpp"

namespace cnn {
namespace {

constexpr std::array<std::string_view, 4> interpolation_names{"bilinear", "bicubic", "lanczos",
                                                              "nearest"};

/// The height and the width, rounded as Transformers does for DETR.
std::pair<double, double> by_shorter_side(Extent picture, int wanted, int longest) {
  const auto [shorter, longer] = std::minmax<double>({1.0 * picture.height, 1.0 * picture.width});
  const bool too_long = longest > 0 && longer / shorter * wanted > longest;
  const double exact = too_long ? longest * shorter / longer : wanted;
  const double side = std::nearbyint(exact);
  const double other = side == shorter ? longer : std::floor(exact * longer / shorter);
  return picture.height <= picture.width ? std::pair(side, other) : std::pair(other, side);
}

}  // namespace

Interpolation parse_interpolation(std::string_view name) {
  const auto index = std::ranges::find(interpolation_names, name) - interpolation_names.begin();
  if (index == std::ssize(interpolation_names))
    fail("expected bilinear, bicubic, lanczos or nearest interpolation, found '{:.40}'", name);
  return static_cast<Interpolation>(index);
}

std::string_view to_string(Interpolation interpolation) {
  return interpolation_names.at(static_cast<std::size_t>(interpolation));
}

Floats parse_floats(std::string_view name) {
  if (name == "prepared") return Floats::prepared;
  if (name == "unit") return Floats::unit;
  if (name == "bytes") return Floats::bytes;
  fail("expected floats that are prepared, unit or bytes, found '{:.40}'", name);
}

Extent Sizing::size_for(Extent picture) const {
  std::pair<double, double> sides{size.height, size.width};
  if (rule == Rule::shorter_side) {
    sides = by_shorter_side(picture, size.height, longest);
  } else if (rule == Rule::least_scaling) {
    const double down = sides.first / picture.height;
    const double across = sides.second / picture.width;
    const double scale = std::abs(1 - across) < std::abs(1 - down) ? across : down;
    sides = {scale * picture.height, scale * picture.width};
  }
  const auto rounded = [&](double side) {
    const double steps = std::max(std::nearbyint(side / multiple), 1.0);
    return static_cast<int>(std::min(steps * multiple, limits::side + 1.0));
  };
  return {rounded(sides.first), rounded(sides.second)};
}

Extent Preparation::size_for(Extent picture) const {
  if (sizing && (sizing->rule == Sizing::Rule::fixed || !resize)) return sizing->size_for(picture);
  return resize.value_or(picture);
}

void check_preparation(const Preparation& preparation, const Shape& input) {
  if (preparation.bgr && input.channels != 0 && input.channels != 3)
    fail("blue comes first only among 3 channels, but the model takes {}", to_string(input));
  if (preparation.sizing && preparation.sizing->multiple < 1)
    fail("a picture's sides cannot be multiples of {}", preparation.sizing->multiple);
  if (!preparation.resize) return;
  const auto [height, width] = *preparation.resize;
  if (std::min(height, width) < 1 || std::max(height, width) > limits::side) {
    fail("pictures cannot be resized to {}x{}: a side is from 1 to {}", height, width,
         limits::side);
  }
  if (preparation.fit != Fit::letterbox && height < input.height && width < input.width) {
    fail("pictures resized to {} are too small to crop the model's {}x{} from",
         height == width ? std::to_string(height) : fmt::format("{}x{}", height, width),
         input.height, input.width);
  }
}

}  // namespace cnn
