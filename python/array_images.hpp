#pragma once

#include <nanobind/ndarray.h>

#include "cnn/images.hpp"

namespace cnn::python {

/// [image][channel][y][x], with any strides.
using ImageArray = nanobind::ndarray<nanobind::ro, nanobind::ndim<4>, nanobind::device::cpu>;

/// The images of a uint8, float32 or float64 array, read where they lie.
class ArrayImages final : public ImageSource {
 public:
  explicit ArrayImages(ImageArray array);

  [[nodiscard]] std::size_t size() const override { return array_.shape(0); }
  [[nodiscard]] Shape shape() const override;
  [[nodiscard]] PixelType pixel_type() const override;
  void read(std::size_t first, std::span<std::byte> pixels) const override;

 private:
  ImageArray array_;
};

}  // namespace cnn::python
