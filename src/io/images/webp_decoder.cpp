#include <webp/decode.h>

#include <limits>

#include "core/fail.hpp"
#include "io/images/picture_decoder.hpp"

namespace cnn {
namespace {

class WebpDecoder final : public PictureDecoder {
 public:
  explicit WebpDecoder(std::string_view encoded) : encoded_(encoded) {
    WebPInitDecoderConfig(&config_);
    check(WebPGetFeatures(bytes(), encoded_.size(), &config_.input));
    if (config_.input.has_animation != 0)
      fail("it is an animated WebP picture, which is not read; save one frame of it");
    // A flat picture of any size takes a few bytes.
    check_picture_size(size(), encoded_.size(), std::numeric_limits<double>::infinity());
  }

  [[nodiscard]] Extent size() const override { return {config_.input.height, config_.input.width}; }

  /// Decodes it all, since libwebp's own crop changes the colours along its edges.
  ByteRows decode(const PictureRegion& region, int channels,
                  std::vector<std::uint8_t>& room) override {
    const int components = channels == 0 && config_.input.has_alpha != 0 ? 4 : 3;
    const ByteRows rows = rows_in(room, config_.input.height, config_.input.width * components);
    config_.output.colorspace = components == 4 ? MODE_RGBA : MODE_RGB;
    config_.output.is_external_memory = 1;
    config_.output.u.RGBA = {rows.first, rows.width, room.size()};
    check(WebPDecode(bytes(), encoded_.size(), &config_));
    const ByteRows pixels = region_of(rows, region, components);
    return channels == 1 ? as_grey(pixels) : pixels;
  }

 private:
  [[nodiscard]] const std::uint8_t* bytes() const {
    return reinterpret_cast<const std::uint8_t*>(encoded_.data());
  }

  void check(VP8StatusCode status) const {
    if (status == VP8_STATUS_NOT_ENOUGH_DATA) fail_as_truncated(encoded_.size());
    if (status == VP8_STATUS_OUT_OF_MEMORY) fail("there is not enough memory to decode it");
    if (status != VP8_STATUS_OK) fail("the picture is corrupt");
  }

  std::string_view encoded_;
  WebPDecoderConfig config_{};
};

}  // namespace

std::unique_ptr<PictureDecoder> open_webp(std::string_view encoded) {
  return std::make_unique<WebpDecoder>(encoded);
}

}  // namespace cnn
