#include "io/images/picture_decoder.hpp"

#include "core/fail.hpp"
#include "io/file/limits.hpp"
#include "io/images/picture_format.hpp"

namespace cnn {

std::unique_ptr<PictureDecoder> open_picture(std::string& encoded) {
  const std::string_view format = picture_format(encoded);
  // stb would take fill bytes for the start of a JPEG, and a corrupt one can abort it.
  if (format == "JPEG" || encoded.starts_with("\xFF\xFF")) return open_jpeg(encoded);
  if (format == "WebP") return open_webp(encoded);
  return open_with_stb(encoded);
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

ByteRows as_grey(const ByteRows& rgb) {
  const ByteRows grey{rgb.first, rgb.stride, rgb.count, rgb.width / 3};
  for (int y = 0; y < grey.count; ++y) {
    const std::uint8_t* colour = rgb[y];
    // BT.601's weights, in the 256ths that stb has for the other formats.
    for (int x = 0; x < grey.width; ++x, colour += 3)
      grey[y][x] =
          static_cast<std::uint8_t>((77 * colour[0] + 150 * colour[1] + 29 * colour[2]) / 256);
  }
  return grey;
}

}  // namespace cnn
