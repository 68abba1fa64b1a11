#include "io/images/pictures.hpp"

#include <algorithm>
#include <mutex>

#include "core/file_error.hpp"
#include "core/parallel.hpp"
#include "io/file/limits.hpp"
#include "io/images/picture_files.hpp"
#include "io/images/picture_fit.hpp"
#include "io/images/picture_format.hpp"

namespace cnn {
namespace {

/// Kept from one picture to the next, since fresh pages cost more than the resize.
struct PictureRooms {
  std::vector<std::uint8_t> decoded;
  std::vector<std::uint8_t> half_resized;

  [[nodiscard]] std::size_t bytes() const { return decoded.size() + half_resized.size(); }
};

/// Not a thread_local for each, because MinGW frees those before it destroys them.
class SpareRooms {
 public:
  PictureRooms take() {
    const std::scoped_lock lock(mutex_);
    if (spare_.empty()) return {};
    PictureRooms rooms = std::move(spare_.back());
    spare_.pop_back();
    bytes_ -= rooms.bytes();
    return rooms;
  }

  /// Huge pictures must not hold their memory for good.
  void keep(PictureRooms rooms) {
    constexpr std::size_t most_kept = 96 << 20;
    const std::scoped_lock lock(mutex_);
    if (bytes_ + rooms.bytes() > most_kept) return;
    bytes_ += rooms.bytes();
    spare_.push_back(std::move(rooms));
  }

 private:
  std::mutex mutex_;
  std::vector<PictureRooms> spare_;
  std::size_t bytes_ = 0;
};

void fit_picture(std::string& encoded, const Shape& shape, const Preparation& preparation,
                 std::span<std::uint8_t> planes) {
  const auto decoder = open_picture(encoded);
  // stb's resize is slow, but a lossless picture's results must stay the same to the bit.
  if (is_plain_stretch(preparation) && picture_format(encoded) != "JPEG") {
    Picture picture =
        stretched(decode_upright(*decoder, shape.channels), {shape.height, shape.width});
    const auto pixels = static_cast<int>(shape.pixels());
    transpose({picture.pixels.data(), shape.channels, pixels, shape.channels},
              {planes.data(), pixels, shape.channels, pixels});
    return;
  }
  static SpareRooms spare;
  PictureRooms rooms = spare.take();
  const PictureFit fit(decoder->size(), decoder->orientation(), shape, preparation);
  fit.apply(decoder->decode(fit.region(), shape.channels, rooms.decoded), planes,
            rooms.half_resized);
  spare.keep(std::move(rooms));
}

}  // namespace

Pictures::Pictures(std::vector<std::filesystem::path> files, const Shape& shape,
                   Preparation preparation, bool skip_bad)
    : files_(std::move(files)),
      shape_(shape),
      preparation_(std::move(preparation)),
      skip_bad_(skip_bad) {
  if (shape.channels != 1 && shape.channels != 3) {
    fail("{}: pictures have 1 or 3 channels, but the model takes {}", files_.front().string(),
         to_string(shape));
  }
}

void Pictures::read(std::size_t first, std::span<std::byte> pixels) const {
  const std::span bytes(reinterpret_cast<std::uint8_t*>(pixels.data()), pixels.size());
  parallel_for(bytes.size() / shape_.size(), [&](std::size_t index) {
    read_one(first + index, bytes.subspan(index * shape_.size(), shape_.size()));
  });
}

void Pictures::read_one(std::size_t index, std::span<std::uint8_t> planes) const try {
  const std::filesystem::path& path = files_.at(index);
  std::string encoded = InputFile(path).contents(limits::picture_bytes);
  within(path.string(), [&] { fit_picture(encoded, shape_, preparation_, planes); });
} catch (const InputError& error) {
  // What the caller has left unsaid is no fault of the picture's.
  if (!skip_bad_ || error.missing() != Missing::nothing) throw;
  std::ranges::fill(planes, 0);
  const std::scoped_lock lock(mutex_);
  errors_.emplace(index, error.what());
}

std::vector<UnreadImage> Pictures::unread() const {
  const std::scoped_lock lock(mutex_);
  std::vector<UnreadImage> images;
  images.reserve(errors_.size());
  for (const auto& [index, error] : errors_) images.push_back({index, error});
  return images;
}

}  // namespace cnn
