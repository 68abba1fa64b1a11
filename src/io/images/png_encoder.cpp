#include "io/images/png_encoder.hpp"

#include <png.h>

#include <array>

#include "core/fail.hpp"

namespace cnn {
namespace {

/// libpng keeps all that it allocates in its own structures, so an exception may pass through it.
[[noreturn]] void throw_encoding_error(png_structp /*png*/, png_const_charp message) {
  fail("the picture cannot be encoded: {}", message);
}

struct PngWriter {
  PngWriter() = default;
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png, &info); }

  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_encoding_error, nullptr);
  png_infop info = png_create_info_struct(png);
};

}  // namespace

void write_png(const Shape& shape, const PictureRows& rows,
               std::function<void(std::string_view)> write, std::string_view mark) {
  constexpr std::array colour_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                    PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const auto [channels, height, width] = shape;
  const PngWriter writer;
  const auto& [png, info] = writer;
  if (info == nullptr) throw std::bad_alloc();
  const auto pass_on = [](png_structp own, png_bytep bytes, std::size_t count) {
    (*static_cast<decltype(write)*>(png_get_io_ptr(own)))({reinterpret_cast<char*>(bytes), count});
  };
  png_set_write_fn(png, &write, pass_on, [](png_structp /*png*/) {});
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  // The usual settings take several times as long over a photo, and save little.
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_PAETH);
  png_set_compression_level(png, 2);
  png_set_IHDR(png, info, width, height, 8, colour_types.at(channels - 1), PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  if (!mark.empty())
    png_write_chunk(png, reinterpret_cast<png_const_bytep>(mark.data()), nullptr, 0);
  for (int y = 0; y < height; ++y) png_write_row(png, rows(y));
  png_write_end(png, nullptr);
}

}  // namespace cnn
