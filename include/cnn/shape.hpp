#pragma once

#include <cstddef>
#include <string>

#pragma GCC visibility push(default)
namespace cnn {

/// The size of one image, or of what a layer makes of one image.
struct Shape {
  int channels = 1;
  int height = 1;
  int width = 1;

  [[nodiscard]] std::size_t pixels() const { return static_cast<std::size_t>(height) * width; }
  [[nodiscard]] std::size_t size() const { return pixels() * channels; }
  bool operator==(const Shape&) const = default;
};

/// Such as "3x32x32".
std::string to_string(const Shape& shape);

}  // namespace cnn
#pragma GCC visibility pop
