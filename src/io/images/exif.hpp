#pragma once

#include <cstddef>
#include <string_view>

#include "cnn/window.hpp"

namespace cnn {

/// How stored pixels become upright ones: they are transposed, and then mirrored.
struct Orientation {
  bool transposed = false;
  bool mirrored_across = false;
  bool mirrored_down = false;

  /// By TIFF's and EXIF's numbers from 1 to 8. Any other leaves the pixels as they are.
  static Orientation numbered(std::size_t number);

  /// Takes a stored size to the upright one, and back.
  [[nodiscard]] Extent turned(Extent size) const {
    return transposed ? Extent{size.width, size.height} : size;
  }
  bool operator==(const Orientation&) const = default;
};

// What a file's EXIF data say, or else its XMP data, as in Pillow. As in viewers, data that make no
// sense say nothing.

Orientation orientation_of_jpeg(std::string_view file);
/// Throws an InputError if a chunk that holds such data fails its checksum.
Orientation orientation_of_png(std::string_view file);
Orientation orientation_of_webp(std::string_view file);

}  // namespace cnn
