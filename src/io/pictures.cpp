#include "io/pictures.hpp"

#include <stb_image.h>
#include <stb_image_resize.h>

#include <algorithm>
#include <array>

#include "core/parallel.hpp"
#include "io/file_error.hpp"
#include "io/limits.hpp"
#include "io/packed_images.hpp"
#include "io/ppm.hpp"

namespace cnn {
namespace {

/// Feeds stb, and notices if it wants more than there is: left alone, it makes up the rest of a
/// truncated JPEG, BMP or PPM.
struct Feed {
  std::string_view rest;
  const char* lookahead = nullptr;  ///< stb's own buffer, which it fills first and need not fill.
  bool ran_out = false;

  static int read(void* self, char* bytes, int wanted) {
    Feed& feed = *static_cast<Feed*>(self);
    if (feed.lookahead == nullptr) feed.lookahead = bytes;
    const auto count = static_cast<int>(feed.rest.copy(bytes, wanted));
    feed.rest.remove_prefix(count);
    feed.ran_out |= count < (bytes == feed.lookahead ? 1 : wanted);
    return count;
  }

  static void skip(void* self, int count) {
    std::string_view& rest = static_cast<Feed*>(self)->rest;
    rest.remove_prefix(std::min<std::size_t>(count, rest.size()));
  }

  static int at_end(void* self) { return static_cast<Feed*>(self)->rest.empty() ? 1 : 0; }
};

constexpr stbi_io_callbacks feed_callbacks{Feed::read, Feed::skip, Feed::at_end};

void check_header(const std::string& encoded) {
  int width = 0;
  int height = 0;
  if (stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(encoded.data()),
                            static_cast<int>(encoded.size()), &width, &height, nullptr) == 0 ||
      width == 0 || height == 0) {
    fail("it is not a readable PNG, JPEG, BMP or PPM picture");
  }
  if (std::abs(1.0 * width * height) > limits::picture_pixels) {
    fail("its {}x{} pixels are past the limit of {}", width, height, limits::picture_pixels);
  }
  // No encoder packs tighter, and decoding the missing pixels would take long.
  const double pixels_per_byte = encoded.starts_with("\x89PNG") ? 10'000 : 1'000;
  if (std::abs(1.0 * width * height) > pixels_per_byte * static_cast<double>(encoded.size())) {
    fail("the picture is truncated: {} bytes cannot hold {}x{} pixels", encoded.size(), width,
         height);
  }
}

void decode(const std::string& encoded, const Shape& shape, std::byte* image) {
  check_header(encoded);
  Feed feed{encoded};
  int width = 0;
  int height = 0;
  int stored_channels = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> decoded(
      stbi_load_from_callbacks(&feed_callbacks, &feed, &width, &height, &stored_channels,
                               shape.channels),
      stbi_image_free);
  if (feed.ran_out) fail("the picture is truncated at {} bytes", encoded.size());
  if (!decoded) fail("the picture is corrupt");

  const stbi_uc* pixels = decoded.get();
  std::vector<stbi_uc> resized;
  if (width != shape.width || height != shape.height) {
    resized.resize(shape.size());
    if (stbir_resize_uint8(pixels, width, height, 0, resized.data(), shape.width, shape.height, 0,
                           shape.channels) == 0) {
      fail("there is not enough memory to resize it");
    }
    pixels = resized.data();
  }
  unpack_image({.shape = shape, .channels_last = true}, reinterpret_cast<const std::byte*>(pixels),
               image);
}

}  // namespace

bool has_picture_extension(const std::filesystem::path& path) {
  constexpr std::array extensions{".png", ".jpg", ".jpeg", ".bmp", ".ppm", ".pgm", ".pnm"};
  return std::ranges::count(extensions, extension_of(path)) != 0;
}

bool is_picture(const InputFile& file) {
  const std::string head = file.head(4);
  return has_picture_extension(file.path()) || head == "\x89PNG" ||
         head.starts_with("\xFF\xD8\xFF");
}

Pictures::Pictures(std::vector<std::filesystem::path> files, const Shape& shape)
    : files_(std::move(files)), shape_(shape) {
  if (shape.channels != 1 && shape.channels != 3) {
    fail("{}: pictures have 1 or 3 channels, but the model takes {}", files_.front().string(),
         to_string(shape));
  }
}

void Pictures::read(std::size_t first, std::span<std::byte> pixels) const {
  parallel_for(pixels.size() / shape_.size(), [&](std::size_t index) {
    const InputFile file(files_.at(first + index));
    std::string encoded = file.contents(limits::picture_bytes);
    within(file.name(), [&] {
      decode(with_8_bit_samples(std::move(encoded)), shape_, &pixels[index * shape_.size()]);
    });
  });
}

}  // namespace cnn
