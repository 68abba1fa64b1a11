#include "io/images/mixed_images.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace cnn {

MixedImages::MixedImages(std::vector<ImageGroup> groups) : groups_(std::move(groups)) {
  for (const ImageGroup& group : groups_) size_ += group.places.size();
}

void MixedImages::read(std::size_t /*first*/, std::span<std::byte> /*pixels*/) const {
  fail(Missing::input_size, "the pictures differ in size, from {} to {}, and this takes only one",
       to_string(shape()), to_string(groups_.back().images->shape()));
}

std::vector<UnreadImage> MixedImages::unread() const {
  std::vector<UnreadImage> all;
  for (const auto& [images, places] : groups_) {
    for (UnreadImage& image : images->unread())
      all.push_back({places[image.index], std::move(image.error)});
  }
  std::ranges::sort(all, {}, &UnreadImage::index);
  return all;
}

}  // namespace cnn
