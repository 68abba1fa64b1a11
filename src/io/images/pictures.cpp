#include "io/images/pictures.hpp"

#include <stb_image.h>
#include <stb_image_resize.h>
#include <stb_image_write.h>

#include <algorithm>
#include <array>

#include "cnn/output_file.hpp"
#include "core/parallel.hpp"
#include "io/file/file_error.hpp"
#include "io/file/limits.hpp"
#include "io/images/packed_images.hpp"
#include "io/images/ppm.hpp"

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

Extent check_header(const std::string& encoded) {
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
  return {std::abs(height), width};
}

/// With `channels` 0, it keeps those of the file.
Picture decode(const std::string& encoded, int channels) {
  check_header(encoded);
  Feed feed{encoded};
  int width = 0;
  int height = 0;
  int stored_channels = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> decoded(
      stbi_load_from_callbacks(&feed_callbacks, &feed, &width, &height, &stored_channels, channels),
      stbi_image_free);
  if (feed.ran_out) fail("the picture is truncated at {} bytes", encoded.size());
  if (!decoded) fail("the picture is corrupt");

  const Shape shape{channels > 0 ? channels : stored_channels, height, width};
  return {shape, {decoded.get(), decoded.get() + shape.size()}};
}

Picture read_picture(const std::filesystem::path& path, int channels) {
  const InputFile file(path);
  std::string encoded = file.contents(limits::picture_bytes);
  return within(file.name(),
                [&] { return decode(with_8_bit_samples(std::move(encoded)), channels); });
}

void check_picture(const Picture& picture) {
  const auto [channels, height, width] = picture.shape;
  if (channels < 1 || channels > 4 || std::min(height, width) < 1 ||
      picture.pixels.size() != picture.shape.size()) {
    fail("{} bytes are not a {} picture", picture.pixels.size(), to_string(picture.shape));
  }
}

}  // namespace

Picture stretched(Picture picture, Extent size) {
  check_picture(picture);
  const auto [channels, height, width] = picture.shape;
  if (size == Extent{height, width}) return picture;
  Picture result{{channels, size.height, size.width}};
  if (std::min(size.height, size.width) < 1 || result.shape.pixels() > limits::picture_pixels)
    fail("a picture cannot be {}", to_string(result.shape));
  result.pixels.resize(result.shape.size());
  if (stbir_resize_uint8(picture.pixels.data(), width, height, 0, result.pixels.data(), size.width,
                         size.height, 0, channels) == 0) {
    fail("there is not enough memory to resize it");
  }
  return result;
}

Picture load_picture(const std::filesystem::path& path) { return read_picture(path, 0); }

Extent size_of_picture(const InputFile& file) {
  std::string encoded = file.contents(limits::picture_bytes);
  return within(file.name(), [&] { return check_header(with_8_bit_samples(std::move(encoded))); });
}

std::string encode_png(const Picture& picture) {
  const auto [channels, height, width] = picture.shape;
  check_picture(picture);
  std::string png;
  const auto append = [](void* file, void* bytes, int count) {
    static_cast<std::string*>(file)->append(static_cast<const char*>(bytes), count);
  };
  if (stbi_write_png_to_func(append, &png, width, height, channels, picture.pixels.data(), 0) ==
      0) {
    fail("there is not enough memory to encode a {} picture", to_string(picture.shape));
  }
  return png;
}

void save_picture(const std::filesystem::path& path, const Picture& picture) {
  OutputFile file(path);
  file.write(encode_png(picture));
  file.commit();
}

Pictures::Pictures(std::vector<std::filesystem::path> files, const Shape& shape,
                   const Preparation& preparation)
    : files_(std::move(files)), shape_(shape), preparation_(preparation) {
  if (shape.channels != 1 && shape.channels != 3) {
    fail("{}: pictures have 1 or 3 channels, but the model takes {}", files_.front().string(),
         to_string(shape));
  }
}

void Pictures::read(std::size_t first, std::span<std::byte> pixels) const {
  parallel_for(pixels.size() / shape_.size(), [&](std::size_t index) {
    const std::filesystem::path& path = files_.at(first + index);
    Picture picture = read_picture(path, shape_.channels);
    within(path.string(), [&] {
      picture = stretched(std::move(picture), {shape_.height, shape_.width});
    });
    unpack_image({.shape = shape_, .channels_last = true},
                 reinterpret_cast<const std::byte*>(picture.pixels.data()),
                 &pixels[index * shape_.size()]);
  });
}

}  // namespace cnn
