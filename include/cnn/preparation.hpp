#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cnn/window.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// Pillow's filters of these names. All but the last antialias as they shrink.
enum class Interpolation { bilinear, bicubic, lanczos, nearest };

/// Throws an InputError for any other name than those above.
Interpolation parse_interpolation(std::string_view name);
std::string_view to_string(Interpolation interpolation);

/// What becomes of a picture's proportions.
enum class Fit {
  stretch,    ///< They are lost.
  crop,       ///< They are kept, and the picture is made just large enough to cover the size.
  letterbox,  ///< They are kept, and the picture is made just small enough to lie within it.
  unstated,   ///< Nothing says, so a picture that lacks the input's proportions is refused.
};

/// The size that a picture is given, for a model that leaves its own open.
struct Sizing {
  enum class Rule {
    fixed,          ///< `size` itself.
    shorter_side,   ///< The shorter side to that of `size`, unless the other would pass `longest`.
    least_scaling,  ///< Whichever side is nearer to that of `size` becomes so.
  };
  Rule rule = Rule::fixed;
  Extent size;
  int longest = 0;   ///< 0 for no limit.
  int multiple = 1;  ///< Each side is then rounded to a multiple of it.

  [[nodiscard]] Extent size_for(Extent picture) const;
  bool operator==(const Sizing&) const = default;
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
  std::optional<Sizing> sizing;
  /// With an unstated fit: why the model's own cannot be followed, so that no picture is taken.
  std::string obstacle;

  /// The input that an upright picture of this size makes, for a model that leaves its size open.
  [[nodiscard]] Extent size_for(Extent picture) const;

  /// Changes a picture's proportions to those of the input.
  void stretch() {
    fit = Fit::stretch;
    resize.reset();
  }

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

/// What images of floats hold.
enum class Floats {
  prepared,  ///< Just what the model takes.
  unit,      ///< Red, green and blue from 0 to 1, still to be normalised.
  bytes,     ///< The same from 0 to 255.
};

/// Throws an InputError for any other name than those above.
Floats parse_floats(std::string_view name);

/// What gave each part of a model's preparation: a file's name, or words such as "the options".
/// Empty where nothing did.
struct Sources {
  std::string fit;
  std::string normalisation;
  std::string class_names;
};

}  // namespace cnn
#pragma GCC visibility pop
