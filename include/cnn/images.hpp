#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "cnn/shape.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// Bytes are RGB, and are ordered and normalised as the model says. Floats are taken as already
/// normalised.
enum class PixelType { uint8, float32 };

constexpr std::size_t size_of(PixelType type) { return type == PixelType::uint8 ? 1 : 4; }

/// The class that is predicted for an image that could not be read.
inline constexpr int no_class = -1;

struct UnreadImage {
  std::size_t index = 0;
  std::string error;  ///< Names its file and the cause.
};

/// Images of one shape that are read on demand, so that a job's memory does not grow with its size.
class ImageSource {
 public:
  virtual ~ImageSource() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual Shape shape() const = 0;
  [[nodiscard]] virtual PixelType pixel_type() const = 0;

  /// Fills `pixels` with whole images, [image][channel][y][x], starting at image `first`.
  /// Several threads may call it at once.
  virtual void read(std::size_t first, std::span<std::byte> pixels) const = 0;

  /// Of a source that skips what it cannot read: the images that read() has so far left black, in
  /// order.
  [[nodiscard]] virtual std::vector<UnreadImage> unread() const { return {}; }

  [[nodiscard]] std::size_t bytes_per_image() const {
    return shape().size() * size_of(pixel_type());
  }
};

}  // namespace cnn
#pragma GCC visibility pop
