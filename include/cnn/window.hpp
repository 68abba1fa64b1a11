#pragma once

#include "cnn/shape.hpp"

#pragma GCC visibility push(default)
namespace cnn {

struct Extent {
  int height = 1;
  int width = 1;

  [[nodiscard]] int area() const { return height * width; }
  bool operator==(const Extent&) const = default;
};

struct Padding {
  int top = 0;
  int left = 0;
  int bottom = 0;
  int right = 0;

  bool operator==(const Padding&) const = default;
};

/// How a convolution or a pool slides over its input.
struct Window {
  Extent size;
  Extent stride;
  Extent dilation;
  Padding padding;

  /// The input pixels from its first tap to its last. Throws an InputError past the limits.
  [[nodiscard]] Extent span() const;
  /// The padding that gives it a position for every stride of `input`. An odd pixel goes last.
  [[nodiscard]] Padding same_padding(const Shape& input) const;
  /// The positions that it takes on `input`. Throws an InputError if there are none.
  [[nodiscard]] Extent positions(const Shape& input) const;
  bool operator==(const Window&) const = default;
};

inline constexpr Window same_3x3{.size = {3, 3}, .padding = {1, 1, 1, 1}};
inline constexpr Window halving_2x2{.size = {2, 2}, .stride = {2, 2}};

}  // namespace cnn
#pragma GCC visibility pop
