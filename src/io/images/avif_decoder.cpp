#include <avif/avif.h>

#include <array>

#include "core/fail.hpp"
#include "io/file/limits.hpp"
#include "io/images/picture_decoder.hpp"

namespace cnn {
namespace {

/// Of the first frame. It is cropped, turned and mirrored as its own boxes say, in that order; the
/// format has EXIF's orientation ignored.
class AvifDecoder final : public PictureDecoder {
 public:
  explicit AvifDecoder(std::string_view encoded) : bytes_(encoded.size()) {
    if (!avif_) throw std::bad_alloc();
    avif_->strictFlags = AVIF_STRICT_DISABLED;  // Early encoders left out boxes that do no harm.
    avif_->ignoreExif = avif_->ignoreXMP = AVIF_TRUE;
    avif_->imageSizeLimit = limits::picture_pixels;
    check(avifDecoderSetIOMemory(avif_.get(), reinterpret_cast<const std::uint8_t*>(encoded.data()),
                                 encoded.size()));
    check(avifDecoderParse(avif_.get()));
    const avifImage& image = *avif_->image;
    shown_ = {0, 0, image.width, image.height};
    // As 4:4:4, since the crop is made in RGB and so may start at an odd pixel.
    if ((image.transformFlags & AVIF_TRANSFORM_CLAP) != 0 &&
        !avifCropRectConvertCleanApertureBox(&shown_, &image.clap, image.width, image.height,
                                             AVIF_PIXEL_FORMAT_YUV444, &avif_->diag)) {
      check(AVIF_RESULT_BMFF_PARSE_FAILED);
    }
    check_picture_size(size());
  }

  [[nodiscard]] Extent size() const override {
    return {static_cast<int>(shown_.height), static_cast<int>(shown_.width)};
  }

  [[nodiscard]] Orientation orientation() const override {
    constexpr std::array anticlockwise_turns{1, 8, 3, 6};
    const avifImage& image = *avif_->image;
    const int turns = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle % 4 : 0;
    Orientation upright = Orientation::numbered(anticlockwise_turns.at(turns));
    if ((image.transformFlags & AVIF_TRANSFORM_IMIR) != 0) {
      const auto [swaps_left_and_right] = image.imir;  // Releases of libavif name it differently.
      bool& mirrored = swaps_left_and_right != 0 ? upright.mirrored_across : upright.mirrored_down;
      mirrored = !mirrored;
    }
    return upright;
  }

  ByteRows decode(const PictureRegion& region, int channels,
                  std::vector<std::uint8_t>& room) override {
    check(avifDecoderNextImage(avif_.get()));
    const avifImage& image = *avif_->image;
    if (image.width < shown_.x + shown_.width || image.height < shown_.y + shown_.height)
      fail("the picture is corrupt: it is smaller than its header states");
    // Without room for alpha, libavif may blend it in.
    const int components = image.alphaPlane != nullptr ? 4 : 3;
    const ByteRows rows =
        rows_in(room, static_cast<int>(image.height), static_cast<int>(image.width) * components);
    avifRGBImage rgb{};
    avifRGBImageSetDefaults(&rgb, &image);
    rgb.depth = 8;
    rgb.format = components == 4 ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.pixels = rows.first;
    rgb.rowBytes = rows.width;
    check(avifImageYUVToRGB(&image, &rgb));
    PictureRegion stored = region;
    stored.top += static_cast<int>(shown_.y);
    stored.left += static_cast<int>(shown_.x);
    return with_channels(region_of(rows, stored, components), components, channels);
  }

 private:
  void check(avifResult result) const {
    if (result == AVIF_RESULT_OK) return;
    if (result == AVIF_RESULT_TRUNCATED_DATA) fail_as_truncated(bytes_);
    const std::string_view detail = avif_->diag.error;
    fail("the picture cannot be decoded: {}", detail.empty() ? avifResultToString(result) : detail);
  }

  std::size_t bytes_;
  std::unique_ptr<avifDecoder, void (*)(avifDecoder*)> avif_{avifDecoderCreate(),
                                                             avifDecoderDestroy};
  avifCropRect shown_{};
};

}  // namespace

std::unique_ptr<PictureDecoder> open_avif(std::string_view encoded) {
  return std::make_unique<AvifDecoder>(encoded);
}

}  // namespace cnn
