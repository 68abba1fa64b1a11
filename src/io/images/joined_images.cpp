#include "io/images/joined_images.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace cnn {

void JoinedImages::read(std::size_t first, std::span<std::byte> pixels) const {
  const std::size_t image_bytes = bytes_per_image();
  if (pixels.size() % image_bytes != 0 || first > count_ ||
      pixels.size() / image_bytes > count_ - first) {
    fail("{} bytes from image {} on are not whole images among {}", pixels.size(), first, count_);
  }
  for (const auto& part : parts_) {
    if (first < part->size()) {
      const std::size_t bytes = std::min(pixels.size(), (part->size() - first) * image_bytes);
      part->read(first, pixels.first(bytes));
      pixels = pixels.subspan(bytes);
      if (pixels.empty()) return;
    }
    first -= std::min(first, part->size());
  }
}

}  // namespace cnn
