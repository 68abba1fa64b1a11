#pragma once

#include <string_view>

#include "cnn/window.hpp"

namespace cnn {

/// How stored pixels become upright ones: they are transposed, and then mirrored.
struct Orientation {
  bool transposed = false;
  bool mirrored_across = false;
  bool mirrored_down = false;

  /// Takes a stored size to the upright one, and back.
  [[nodiscard]] Extent turned(Extent size) const {
    return transposed ? Extent{size.width, size.height} : size;
  }
  bool operator==(const Orientation&) const = default;
};

/// What the EXIF data of a JPEG, PNG or WebP file say. As in viewers, data that are damaged say
/// nothing.
Orientation orientation_of(std::string_view encoded);

}  // namespace cnn
