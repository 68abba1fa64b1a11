#pragma once

#include <memory>
#include <vector>

#include "cnn/images.hpp"

namespace cnn {

/// Runs of images from sources that agree in shape and pixel type, one after another.
class JoinedImages final : public ImageSource {
 public:
  /// Appends `count` images of `source`, from its image `first` on.
  void add(std::shared_ptr<const ImageSource> source, std::size_t first, std::size_t count);

  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] Shape shape() const override { return runs_.front().source->shape(); }
  [[nodiscard]] PixelType pixel_type() const override { return runs_.front().source->pixel_type(); }
  void read(std::size_t first, std::span<std::byte> pixels) const override;
  [[nodiscard]] std::vector<UnreadImage> unread() const override;

 private:
  struct Run {
    std::shared_ptr<const ImageSource> source;
    std::size_t first = 0;  ///< In its source.
    std::size_t start = 0;  ///< Among all.
    std::size_t count = 0;
  };

  std::vector<Run> runs_;
  std::size_t size_ = 0;
};

}  // namespace cnn
