#pragma once

#include <cstring>
#include <span>

#include "cnn/images.hpp"
#include "core/fail.hpp"

namespace cnn {

/// Whole images in the caller's memory, which must outlive this.
template <class Pixel>
class ImagesInMemory final : public ImageSource {
 public:
  ImagesInMemory(std::span<const Pixel> pixels, const Shape& shape)
      : pixels_(pixels), shape_(shape) {
    if (pixels.size() % shape.size() != 0) {
      fail("{} values are not a whole number of {} images", pixels.size(), to_string(shape));
    }
  }

  [[nodiscard]] std::size_t size() const override { return pixels_.size() / shape_.size(); }
  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] PixelType pixel_type() const override {
    return sizeof(Pixel) == 1 ? PixelType::uint8 : PixelType::float32;
  }
  void read(std::size_t first, std::span<std::byte> pixels) const override {
    std::memcpy(pixels.data(), &pixels_[first * shape_.size()], pixels.size());
  }

 private:
  std::span<const Pixel> pixels_;
  Shape shape_;
};

}  // namespace cnn
