#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cnn/shape.hpp"
#include "cnn/tensor.hpp"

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

class ImageSource;

/// Those images of a source that have one size.
struct ImageGroup {
  std::shared_ptr<const ImageSource> images;
  std::vector<std::size_t> places;  ///< Of each, in the whole source, in order.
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

  /// Empty unless the images differ in size. They are then read only through these, and shape() is
  /// the first one's.
  [[nodiscard]] virtual std::span<const ImageGroup> groups() const { return {}; }

  /// Null unless they all lie in one tensor, where a device may then read them.
  [[nodiscard]] virtual const HostTensor* tensor() const { return nullptr; }

  [[nodiscard]] std::size_t bytes_per_image() const {
    return shape().size() * size_of(pixel_type());
  }
};

/// The images of a tensor of bytes or floats that is [image][channel][y][x], with any strides.
std::unique_ptr<ImageSource> images_in(HostTensor tensor);

}  // namespace cnn
#pragma GCC visibility pop
