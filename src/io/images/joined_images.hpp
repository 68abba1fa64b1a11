#pragma once

#include <memory>
#include <vector>

#include "cnn/images.hpp"

namespace cnn {

/// The first `count` images of sources that follow one another and agree in shape and pixel type.
class JoinedImages final : public ImageSource {
 public:
  JoinedImages(std::vector<std::unique_ptr<ImageSource>> parts, std::size_t count)
      : parts_(std::move(parts)), count_(count) {}

  [[nodiscard]] std::size_t size() const override { return count_; }
  [[nodiscard]] Shape shape() const override { return parts_.front()->shape(); }
  [[nodiscard]] PixelType pixel_type() const override { return parts_.front()->pixel_type(); }
  void read(std::size_t first, std::span<std::byte> pixels) const override;

 private:
  std::vector<std::unique_ptr<ImageSource>> parts_;
  std::size_t count_;
};

}  // namespace cnn
