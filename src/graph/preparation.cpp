#include "graph/preparation.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "graph/limits.hpp"

namespace cnn {
namespace {

constexpr std::array<std::string_view, 3> interpolation_names{"bilinear", "bicubic", "lanczos"};

}  // namespace

Interpolation parse_interpolation(std::string_view name) {
  const auto index = std::ranges::find(interpolation_names, name) - interpolation_names.begin();
  if (index == std::ssize(interpolation_names))
    fail("expected bilinear, bicubic or lanczos interpolation, found '{:.40}'", name);
  return static_cast<Interpolation>(index);
}

std::string_view to_string(Interpolation interpolation) {
  return interpolation_names.at(static_cast<std::size_t>(interpolation));
}

void check_preparation(const Preparation& preparation, const Shape& input) {
  if (preparation.bgr && input.channels != 0 && input.channels != 3)
    fail("blue comes first only among 3 channels, but the model takes {}", to_string(input));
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
