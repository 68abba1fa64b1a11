#include "cnn/shape.hpp"

#include <fmt/format.h>

namespace cnn {

std::string to_string(const Shape& shape) {
  return fmt::format("{}x{}x{}", shape.channels, shape.height, shape.width);
}

}  // namespace cnn
