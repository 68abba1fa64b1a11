#include <webp/decode.h>
#include <webp/demux.h>

#include "core/fail.hpp"
#include "io/images/picture_decoder.hpp"

namespace cnn {
namespace {

class WebpDecoder final : public PictureDecoder {
 public:
  explicit WebpDecoder(std::string_view encoded) : encoded_(encoded) {
    WebPInitDecoderConfig(&config_);
    check(WebPGetFeatures(bytes(), encoded_.size(), &config_.input));
    // A flat picture of any size takes a few bytes.
    check_picture_size(size());
  }

  [[nodiscard]] Extent size() const override { return {config_.input.height, config_.input.width}; }

  [[nodiscard]] Orientation orientation() const override { return orientation_of_webp(encoded_); }

  /// Decodes it all, since libwebp's own crop changes the colours along its edges.
  ByteRows decode(const PictureRegion& region, int channels,
                  std::vector<std::uint8_t>& room) override {
    if (config_.input.has_animation != 0) {
      const int own = config_.input.has_alpha != 0 ? 4 : 3;
      return with_channels(region_of(first_frame(), region, 4), 4, channels == 0 ? own : channels);
    }
    const int components = channels == 0 && config_.input.has_alpha != 0 ? 4 : 3;
    const ByteRows rows = rows_in(room, config_.input.height, config_.input.width * components);
    config_.output.colorspace = components == 4 ? MODE_RGBA : MODE_RGB;
    config_.output.is_external_memory = 1;
    config_.output.u.RGBA = {rows.first, rows.width, room.size()};
    check(WebPDecode(bytes(), encoded_.size(), &config_));
    return with_channels(region_of(rows, region, components), components, channels);
  }

 private:
  [[nodiscard]] const std::uint8_t* bytes() const {
    return reinterpret_cast<const std::uint8_t*>(encoded_.data());
  }

  /// As RGBA, on the whole canvas.
  ByteRows first_frame() {
    const WebPData data{bytes(), encoded_.size()};
    animation_.reset(WebPAnimDecoderNew(&data, nullptr));
    std::uint8_t* canvas = nullptr;
    int timestamp = 0;
    if (!animation_ || WebPAnimDecoderGetNext(animation_.get(), &canvas, &timestamp) == 0)
      fail("the picture is truncated or corrupt");
    const int row_bytes = config_.input.width * 4;
    return {canvas, row_bytes, config_.input.height, row_bytes};
  }

  void check(VP8StatusCode status) const {
    if (status == VP8_STATUS_NOT_ENOUGH_DATA) fail_as_truncated(encoded_.size());
    if (status == VP8_STATUS_OUT_OF_MEMORY) fail("there is not enough memory to decode it");
    if (status != VP8_STATUS_OK) fail("the picture is corrupt");
  }

  std::string_view encoded_;
  WebPDecoderConfig config_{};
  std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> animation_{nullptr,
                                                                          WebPAnimDecoderDelete};
};

}  // namespace

std::unique_ptr<PictureDecoder> open_webp(std::string_view encoded) {
  return std::make_unique<WebpDecoder>(encoded);
}

}  // namespace cnn
