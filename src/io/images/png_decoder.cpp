#include <png.h>

#include "core/fail.hpp"
#include "io/images/picture_decoder.hpp"

namespace cnn {
namespace {

/// libpng keeps all that it allocates in its own structures, so an exception may pass through it.
[[noreturn]] void throw_png_error(png_structp /*png*/, png_const_charp message) {
  fail("the picture is corrupt: {}", message);
}

/// libpng only warns of a wrong sum after the last row. Bytes to spare leave the picture whole, as
/// do the faults of other chunks.
void judge_png_warning(png_structp png, png_const_charp message) {
  const std::string_view text = message;
  if (text.starts_with("IDAT: ") && !text.ends_with("Too much image data") &&
      !text.ends_with("Extra compressed data") && !text.ends_with("Too many IDATs found")) {
    throw_png_error(png, message);
  }
}

class PngDecoder final : public PictureDecoder {
 public:
  explicit PngDecoder(std::string_view encoded)
      : encoded_(encoded),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_png_error,
                                    judge_png_warning)),
        info_(png_create_info_struct(png_)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  /// Apart from the constructor, so that a failure reaches the destructor.
  void read_header() {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, feed);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // So no text or profile is unpacked.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png_, info_);
    check_picture_size(size(), encoded_.size(), 10'000);
  }

  [[nodiscard]] Extent size() const override {
    return {static_cast<int>(png_get_image_height(png_, info_)),
            static_cast<int>(png_get_image_width(png_, info_))};
  }

  [[nodiscard]] Orientation orientation() const override { return orientation_of_png(encoded_); }

  ByteRows decode(const PictureRegion& region, int channels,
                  std::vector<std::uint8_t>& room) override {
    png_set_expand(png_);
    png_set_strip_16(png_);
    if (channels == 3) png_set_gray_to_rgb(png_);
    if (channels != 0) png_set_strip_alpha(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    const int components = png_get_channels(png_, info_);
    const ByteRows rows = rows_in(room, size().height, size().width * components);
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < rows.count; ++y) png_read_row(png_, rows[y], nullptr);
    }
    png_read_end(png_, nullptr);
    return with_channels(region_of(rows, region, components), components, channels);
  }

 private:
  static void feed(png_structp png, png_bytep bytes, std::size_t wanted) {
    PngDecoder& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    if (wanted > self.encoded_.size() - self.fed_) fail_as_truncated(self.encoded_.size());
    self.fed_ += self.encoded_.copy(reinterpret_cast<char*>(bytes), wanted, self.fed_);
  }

  std::string_view encoded_;
  std::size_t fed_ = 0;
  png_structp png_;
  png_infop info_;
};

}  // namespace

std::unique_ptr<PictureDecoder> open_png(std::string_view encoded) {
  auto decoder = std::make_unique<PngDecoder>(encoded);
  decoder->read_header();
  return decoder;
}

}  // namespace cnn
