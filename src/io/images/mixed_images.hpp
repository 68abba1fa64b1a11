#pragma once

#include <vector>

#include "cnn/images.hpp"

namespace cnn {

/// Images of several sizes, for a model that takes each at its own.
class MixedImages final : public ImageSource {
 public:
  /// The groups' places are each number below their total, once.
  explicit MixedImages(std::vector<ImageGroup> groups);

  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] Shape shape() const override { return groups_.front().images->shape(); }
  [[nodiscard]] PixelType pixel_type() const override {
    return groups_.front().images->pixel_type();
  }
  void read(std::size_t first, std::span<std::byte> pixels) const override;
  [[nodiscard]] std::vector<UnreadImage> unread() const override;
  [[nodiscard]] std::span<const ImageGroup> groups() const override { return groups_; }

 private:
  std::vector<ImageGroup> groups_;
  std::size_t size_ = 0;
};

}  // namespace cnn
