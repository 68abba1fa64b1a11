#pragma once

#include <algorithm>

#include "cnn/images.hpp"
#include "graph/model_data.hpp"

namespace cnn {

/// A view of images with their channels as a model takes them. Bytes come as RGB, and floats are
/// already prepared.
class InModelOrder final : public ImageSource {
 public:
  InModelOrder(const ImageSource& images, const ModelData& model)
      : images_(&images),
        swaps_(model.preparation.bgr && images.pixel_type() == PixelType::uint8) {}

  [[nodiscard]] std::size_t size() const override { return images_->size(); }
  [[nodiscard]] Shape shape() const override { return images_->shape(); }
  [[nodiscard]] PixelType pixel_type() const override { return images_->pixel_type(); }
  [[nodiscard]] std::vector<UnreadImage> unread() const override { return images_->unread(); }

  void read(std::size_t first, std::span<std::byte> pixels) const override {
    images_->read(first, pixels);
    if (!swaps_) return;
    const std::size_t plane = shape().pixels();
    for (; pixels.size() >= 3 * plane; pixels = pixels.subspan(3 * plane))
      std::ranges::swap_ranges(pixels.first(plane), pixels.subspan(2 * plane, plane));
  }

 private:
  const ImageSource* images_;
  bool swaps_;
};

}  // namespace cnn
