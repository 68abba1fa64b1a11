#include "io/images/picture_decoder.hpp"

#include <cstring>

#include "core/fail.hpp"
#include "io/file/limits.hpp"
#include "io/images/picture_format.hpp"

namespace cnn {

std::unique_ptr<PictureDecoder> open_picture(std::string& encoded) {
  const std::string_view format = picture_format(encoded);
  if (format == "AVIF") return open_avif(encoded);
  if (format == "GIF") return open_gif(encoded);
  if (format == "JPEG") return open_jpeg(encoded);
  if (format == "PNG") return open_png(encoded);
  if (format == "TIFF") return open_tiff(encoded);
  if (format == "WebP") return open_webp(encoded);
  for (const char* start : {"BM", "P5", "P6"}) {
    if (encoded.starts_with(start)) return open_with_stb(encoded);
  }
  if (encoded.empty()) fail("the file is empty");
  // A bare codestream starts with too few bytes to be known among other files.
  const std::string_view named = encoded.starts_with("\xFF\x0A") ? "JPEG XL" : format;
  if (named.empty()) fail("it is not a readable {} picture", readable_pictures);
  fail("it is in {}, which is not read; convert it to {}", named, readable_pictures);
}

void check_picture_size(Extent size, std::size_t bytes, double most_pixels_per_byte) {
  const Shape shape{1, size.height, size.width};
  if (shape.pixels() > limits::picture_pixels) {
    fail("its {}x{} pixels are past the limit of {}", shape.width, shape.height,
         limits::picture_pixels);
  }
  if (static_cast<double>(shape.pixels()) > most_pixels_per_byte * static_cast<double>(bytes)) {
    fail("the picture is truncated: {} bytes cannot hold {}x{} pixels", bytes, shape.width,
         shape.height);
  }
}

void fail_as_truncated(std::size_t bytes) { fail("the picture is truncated at {} bytes", bytes); }

ByteRows rows_in(std::vector<std::uint8_t>& room, int count, int width) {
  const std::size_t bytes = static_cast<std::size_t>(count) * width;
  if (room.size() < bytes) room = std::vector<std::uint8_t>(bytes);
  return {room.data(), width, count, width};
}

ByteRows region_of(const ByteRows& rows, const PictureRegion& region, int channels) {
  return {rows[region.top] + region.left * channels, rows.stride, region.height,
          region.width * channels};
}

ByteRows with_channels(const ByteRows& pixels, int components, int channels) {
  if (channels == 0 || channels == components) return pixels;
  const ByteRows fewer{pixels.first, pixels.stride, pixels.count,
                       pixels.width / components * channels};
  for (int y = 0; y < fewer.count; ++y) {
    const std::uint8_t* colour = pixels[y];
    for (int at = 0; at < fewer.width; at += channels, colour += components) {
      if (channels == 3) {
        std::memmove(fewer[y] + at, colour, 3);
      } else {
        // BT.601's weights, in the 256ths that stb has for its formats.
        fewer[y][at] =
            static_cast<std::uint8_t>((77 * colour[0] + 150 * colour[1] + 29 * colour[2]) / 256);
      }
    }
  }
  return fewer;
}

}  // namespace cnn
