#include "cnn/window.hpp"

#include <algorithm>
#include <initializer_list>

#include "core/fail.hpp"
#include "graph/limits.hpp"

namespace cnn {

Extent Window::span() const {
  const auto require = [](const char* what, int least, std::initializer_list<int> values) {
    if (std::min(values) < least || std::max(values) > limits::side) {
      fail("the {} must be between {} and {}", what, least, limits::side);
    }
  };
  require("kernel size", 1, {size.height, size.width});
  require("stride", 1, {stride.height, stride.width});
  require("dilation", 1, {dilation.height, dilation.width});
  require("padding", 0, {padding.top, padding.left, padding.bottom, padding.right});
  return {(size.height - 1) * dilation.height + 1, (size.width - 1) * dilation.width + 1};
}

Padding Window::same_padding(const Shape& input) const {
  const Extent span = this->span();
  const auto total = [](int length, int step, int reach) {
    return std::max((length - 1) / step * step + reach - length, 0);
  };
  const int rows = total(input.height, stride.height, span.height);
  const int columns = total(input.width, stride.width, span.width);
  return {rows / 2, columns / 2, rows - rows / 2, columns - columns / 2};
}

Extent Window::positions(const Shape& input) const {
  const Extent span = this->span();
  const Extent padded{input.height + padding.top + padding.bottom,
                      input.width + padding.left + padding.right};
  if (span.height > padded.height || span.width > padded.width) {
    fail("a {}x{} window does not fit the padded {}x{} input", span.height, span.width,
         padded.height, padded.width);
  }
  return {(padded.height - span.height) / stride.height + 1,
          (padded.width - span.width) / stride.width + 1};
}

}  // namespace cnn
