#pragma once

#include <cstddef>
#include <vector>

#include "cnn/shape.hpp"

namespace cnn {

/// Feature maps of some images on the host, as [image][channel][y][x].
struct Maps {
  int images = 0;
  Shape shape;
  std::vector<double> values = std::vector<double>(images * shape.size());

  [[nodiscard]] std::size_t index(int image, int channel, int y, int x) const {
    return image * shape.size() + channel * shape.pixels() +
           static_cast<std::size_t>(y) * shape.width + x;
  }
  [[nodiscard]] double at(int image, int channel, int y, int x) const {
    return values[index(image, channel, y, x)];
  }
  [[nodiscard]] bool contains(int y, int x) const {
    return y >= 0 && y < shape.height && x >= 0 && x < shape.width;
  }

  /// Calls `visit(image, channel, y, x)` for every value, in order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int image = 0; image < images; ++image) {
      for (int channel = 0; channel < shape.channels; ++channel) {
        for (int y = 0; y < shape.height; ++y) {
          for (int x = 0; x < shape.width; ++x) visit(image, channel, y, x);
        }
      }
    }
  }
};

/// Maps that hold `value(image, channel, y, x)`.
template <class Value>
Maps generate(int images, const Shape& shape, const Value& value) {
  Maps output{images, shape};
  output.for_each([&](int image, int channel, int y, int x) {
    output.values[output.index(image, channel, y, x)] = value(image, channel, y, x);
  });
  return output;
}

/// The largest difference over the largest expected value; NaN if either side holds one.
double relative_error(const Maps& actual, const Maps& expected);

}  // namespace cnn
