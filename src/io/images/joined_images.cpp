#include "io/images/joined_images.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace cnn {

void JoinedImages::add(std::shared_ptr<const ImageSource> source, std::size_t first,
                       std::size_t count) {
  if (runs_.empty() || runs_.back().source != source ||
      runs_.back().first + runs_.back().count != first) {
    runs_.push_back({std::move(source), first, size_});
  }
  runs_.back().count += count;
  size_ += count;
}

void JoinedImages::read(std::size_t first, std::span<std::byte> pixels) const {
  const std::size_t image_bytes = bytes_per_image();
  if (pixels.size() % image_bytes != 0 || first > size_ ||
      pixels.size() / image_bytes > size_ - first) {
    fail("{} bytes from image {} on are not whole images among {}", pixels.size(), first, size_);
  }
  for (auto run = std::ranges::upper_bound(runs_, first, {}, &Run::start) - 1; !pixels.empty();
       ++run) {
    const std::size_t skipped = first - run->start;
    const std::size_t count = std::min(pixels.size() / image_bytes, run->count - skipped);
    run->source->read(run->first + skipped, pixels.first(count * image_bytes));
    pixels = pixels.subspan(count * image_bytes);
    first += count;
  }
}

std::vector<UnreadImage> JoinedImages::unread() const {
  std::vector<UnreadImage> all;
  for (const Run& run : runs_) {
    for (UnreadImage& image : run.source->unread()) {
      if (image.index < run.first || image.index >= run.first + run.count) continue;
      image.index += run.start - run.first;
      all.push_back(std::move(image));
    }
  }
  return all;
}

}  // namespace cnn
