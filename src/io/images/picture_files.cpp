#include "io/images/picture_files.hpp"

#include <stb_image_resize.h>

#include <algorithm>

#include "cnn/output_file.hpp"
#include "core/file_error.hpp"
#include "graph/preparation.hpp"
#include "io/file/limits.hpp"
#include "io/images/binary_fields.hpp"
#include "io/images/picture_fit.hpp"

namespace cnn {
namespace {

constexpr std::size_t png_header_bytes = 33;
/// An empty chunk with its checksum. The cases of its name tell viewers to pass it over, and
/// editors to drop it once they change the picture.
constexpr std::string_view saved_picture_mark("\0\0\0\0cnNC\xCB\xB1\x13\x7A", 12);
constexpr std::string_view saved_picture_name = saved_picture_mark.substr(4, 4);

void check_picture(const Picture& picture) {
  const auto [channels, height, width] = picture.shape;
  if (channels < 1 || channels > 4 || std::min(height, width) < 1 ||
      picture.pixels.size() != picture.shape.size()) {
    fail("{} bytes are not a {} picture", picture.pixels.size(), to_string(picture.shape));
  }
}

PictureRows rows_of(const Picture& picture) {
  check_picture(picture);
  return [&](int y) {
    return &picture.pixels[std::size_t{1} * y * picture.shape.width * picture.shape.channels];
  };
}

Picture blank_picture(const Shape& shape) {
  if (std::min(shape.height, shape.width) < 1 || shape.pixels() > limits::picture_pixels)
    fail("a picture cannot be {}", to_string(shape));
  return {shape, std::vector<std::uint8_t>(shape.size())};
}

}  // namespace

Picture stretched(Picture picture, Extent size) {
  check_picture(picture);
  const auto [channels, height, width] = picture.shape;
  if (size == Extent{height, width}) return picture;
  Picture result = blank_picture({channels, size.height, size.width});
  if (stbir_resize_uint8(picture.pixels.data(), width, height, 0, result.pixels.data(), size.width,
                         size.height, 0, channels) == 0) {
    fail("there is not enough memory to resize it");
  }
  return result;
}

Picture prepared(Picture picture, Extent size, const Preparation& preparation) {
  if (is_plain_stretch(preparation)) return stretched(std::move(picture), size);
  check_picture(picture);
  const auto [channels, height, width] = picture.shape;
  Picture result = blank_picture({channels, size.height, size.width});
  check_preparation(preparation, {0, size.height, size.width});
  const PictureFit fit({height, width}, {}, result.shape, preparation);
  std::vector<std::uint8_t> planes(result.shape.size());
  std::vector<std::uint8_t> room;
  const ByteRows rows{picture.pixels.data(), width * channels, height, width * channels};
  fit.apply(region_of(rows, fit.region(), channels), planes, room);
  transpose({planes.data(), size.area(), channels, size.area()},
            {result.pixels.data(), channels, size.area(), channels});
  return result;
}

Picture decode_upright(PictureDecoder& decoder, int channels) {
  const Orientation orientation = decoder.orientation();
  const Extent stored = decoder.size();
  std::vector<std::uint8_t> room;
  const ByteRows rows = decoder.decode({0, 0, stored.height, stored.width}, channels, room);
  const int pixel_bytes = rows.width / stored.width;
  const auto [height, width] = orientation.turned(stored);
  Picture picture = blank_picture({pixel_bytes, height, width});
  std::uint8_t* next = picture.pixels.data();
  for (int y = 0; y < height; ++y) {
    const int down = orientation.mirrored_down ? height - 1 - y : y;
    if (!orientation.transposed && !orientation.mirrored_across) {
      next = std::copy_n(rows[down], rows.width, next);
      continue;
    }
    for (int x = 0; x < width; ++x) {
      const int across = orientation.mirrored_across ? width - 1 - x : x;
      const auto [row, column] = orientation.turned({down, across});
      next = std::copy_n(rows[row] + column * pixel_bytes, pixel_bytes, next);
    }
  }
  return picture;
}

Picture load_picture(const std::filesystem::path& path) {
  std::string encoded = InputFile(path).contents(limits::picture_bytes);
  return within(path.string(), [&] { return decode_upright(*open_picture(encoded), 0); });
}

Extent size_of_picture(const InputFile& file) {
  std::string encoded = file.contents(limits::picture_bytes);
  return within(file.name(), [&] {
    const auto decoder = open_picture(encoded);
    return decoder->orientation().turned(decoder->size());
  });
}

std::string encode_png(const Picture& picture) {
  std::string png;
  write_png(picture.shape, rows_of(picture), [&](std::string_view bytes) { png += bytes; });
  return png;
}

bool is_saved_picture(std::string_view head) {
  return part_of(head, png_header_bytes).starts_with(saved_picture_mark);
}

void save_picture(const std::filesystem::path& path, const Picture& picture) {
  save_picture(path, picture.shape, rows_of(picture));
}

void save_picture(const std::filesystem::path& path, const Shape& shape, const PictureRows& rows) {
  OutputFile file(path);
  write_png(
      shape, rows, [&](std::string_view bytes) { file.write(bytes); }, saved_picture_name);
  file.commit();
}

}  // namespace cnn
