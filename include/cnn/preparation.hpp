#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "cnn/window.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// Pillow's filters of these names, which antialias as they shrink.
enum class Interpolation { bilinear, bicubic, lanczos };

/// Throws an InputError for any other name than those above.
Interpolation parse_interpolation(std::string_view name);
std::string_view to_string(Interpolation interpolation);

/// What becomes of a picture's proportions.
enum class Fit {
  stretch,   ///< They are lost.
  crop,      ///< They are kept, and the picture is made just large enough to cover the size.
  letterbox  ///< They are kept, and the picture is made just small enough to lie within it.
};

/// How a picture becomes a model's input: it is resized, and its centre is laid on the input's.
struct Preparation {
  Fit fit = Fit::stretch;
  /// The size that it is fitted to, if not the input's.
  std::optional<Extent> resize;
  /// By default bilinear; but a plain stretch has Mitchell's filter, or Catmull-Rom's to enlarge.
  std::optional<Interpolation> interpolation;
  /// The model takes blue first, in its normalisation too. All bytes are reordered.
  bool bgr = false;
  std::uint8_t fill = 114;  ///< The grey of a letterbox's bars.
  /// A crop that starts at half a pixel rounds to the even one in torchvision, and down in
  /// Transformers.
  bool crop_rounds_down = false;

  /// Resizes the shorter side to `side`, and crops the centre.
  void crop_from(int side) {
    fit = Fit::crop;
    resize = Extent{side, side};
  }

  /// Shows the whole picture, between bars of that grey.
  void letterbox(std::uint8_t level) {
    fit = Fit::letterbox;
    resize.reset();
    fill = level;
  }

  bool operator==(const Preparation&) const = default;
};

}  // namespace cnn
#pragma GCC visibility pop
