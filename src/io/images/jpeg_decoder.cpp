#include <algorithm>
#include <array>
#include <cstdio>

#include "core/fail.hpp"
#include "io/images/picture_decoder.hpp"

// These need <cstdio> before them, and each other in this order.
#include <jpeglib.h>
// clang-format off
#include <jerror.h>
// clang-format on

namespace cnn {
namespace {

/// libjpeg keeps all that it allocates in its own pools, so an exception may pass through it.
[[noreturn]] void throw_jpeg_error(j_common_ptr jpeg) {
  if (jpeg->err->msg_code == JWRN_JPEG_EOF)
    fail_as_truncated(static_cast<std::string_view*>(jpeg->client_data)->size());
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  fail("the picture cannot be decoded: {}", message.data());
}

/// After these warnings libjpeg would make pixels up. The others, such as that of stray bytes
/// between segments, leave the picture whole.
void judge_jpeg_warning(j_common_ptr jpeg, int /*level*/) {
  constexpr std::array losses{JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC,
                              JWRN_BOGUS_PROGRESSION};
  if (std::ranges::count(losses, jpeg->err->msg_code) != 0) throw_jpeg_error(jpeg);
}

/// Encoders write about ten. Each takes a pass over the whole picture, however few its bytes.
void limit_jpeg_scans(j_common_ptr jpeg) {
  constexpr int most_scans = 100;
  if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number > most_scans)
    fail("the picture has more scans than the limit of {}", most_scans);
}

/// In place. Files store each ink inverted, as Photoshop does.
ByteRows inks_as_rgb(const ByteRows& cmyk) {
  const ByteRows rgb{cmyk.first, cmyk.stride, cmyk.count, cmyk.width / 4 * 3};
  for (int y = 0; y < rgb.count; ++y) {
    const std::uint8_t* inks = cmyk[y];
    for (int at = 0; at < rgb.width; at += 3, inks += 4) {
      for (int channel = 0; channel < 3; ++channel)
        rgb[y][at + channel] = static_cast<std::uint8_t>((inks[channel] * inks[3] + 127) / 255);
    }
  }
  return rgb;
}

class JpegDecoder final : public PictureDecoder {
 public:
  explicit JpegDecoder(std::string_view encoded) : encoded_(encoded) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = &encoded_;
    errors_.error_exit = throw_jpeg_error;
    errors_.emit_message = judge_jpeg_warning;
    jpeg_create_decompress(&jpeg_);
    jpeg_.progress = &monitor_;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() override { jpeg_destroy_decompress(&jpeg_); }

  /// Apart from the constructor, so that a failure reaches the destructor.
  void read_header() {
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(encoded_.data()), encoded_.size());
    jpeg_read_header(&jpeg_, TRUE);
    check_picture_size(size(), encoded_.size(), 1'000);
  }

  [[nodiscard]] Extent size() const override {
    return {static_cast<int>(jpeg_.image_height), static_cast<int>(jpeg_.image_width)};
  }

  [[nodiscard]] Orientation orientation() const override { return orientation_of_jpeg(encoded_); }

  ByteRows decode(const PictureRegion& region, int channels,
                  std::vector<std::uint8_t>& room) override {
    const bool inks = jpeg_.out_color_space == JCS_CMYK;
    if (!inks && channels == 3) jpeg_.out_color_space = JCS_RGB;
    jpeg_start_decompress(&jpeg_);
    const int left = keep_columns(region.left, region.width);
    const int components = jpeg_.output_components;
    const ByteRows rows =
        rows_in(room, region.height + 1, static_cast<int>(jpeg_.output_width) * components);
    if (region.top > 0) jpeg_skip_scanlines(&jpeg_, region.top);
    for (int row = 0; row < region.height; ++row) read_row(rows[row]);
    // Damage within the crop may show only where the data end too soon. libjpeg would skip to the
    // very end without looking, so the last row is read.
    if (const JDIMENSION rest = jpeg_.output_height - jpeg_.output_scanline; rest > 0) {
      if (rest > 1) jpeg_skip_scanlines(&jpeg_, rest - 1);
      read_row(rows[region.height]);
    }

    ByteRows pixels =
        region_of(rows, {0, region.left - left, region.height, region.width}, components);
    if (inks) pixels = inks_as_rgb(pixels);
    return with_channels(pixels, inks ? 3 : components, channels);
  }

 private:
  /// Returns the first column that will be decoded. The margin keeps the neighbours that colour is
  /// interpolated from, so that the pixels are those of a whole decode.
  int keep_columns(int left, int width) {
    constexpr int margin = 8;
    JDIMENSION first = std::max(left - margin, 0);
    JDIMENSION count = std::min<JDIMENSION>(left + width + margin, jpeg_.output_width) - first;
    jpeg_crop_scanline(&jpeg_, &first, &count);
    return static_cast<int>(first);
  }

  void read_row(std::uint8_t* row) { jpeg_read_scanlines(&jpeg_, &row, 1); }

  std::string_view encoded_;
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr monitor_{.progress_monitor = limit_jpeg_scans};
  jpeg_decompress_struct jpeg_{};
};

}  // namespace

std::unique_ptr<PictureDecoder> open_jpeg(std::string_view encoded) {
  auto decoder = std::make_unique<JpegDecoder>(encoded);
  decoder->read_header();
  return decoder;
}

}  // namespace cnn
