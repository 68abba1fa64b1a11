#include <gif_lib.h>

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "io/images/picture_decoder.hpp"

namespace cnn {
namespace {

/// The order in which a frame stores its rows.
std::vector<int> gif_rows(const GifImageDesc& frame) {
  using Passes = std::vector<std::pair<int, int>>;
  std::vector<int> rows;
  for (const auto& [first, step] :
       frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int y = first; y < frame.Height; y += step) rows.push_back(frame.Top + y);
  }
  return rows;
}

/// Of the first frame.
class GifDecoder final : public PictureDecoder {
 public:
  explicit GifDecoder(std::string_view encoded) : encoded_(encoded) {
    int error = 0;
    gif_.reset(DGifOpen(this, feed, &error));
    if (!gif_) fail_with(error);
    for (GifRecordType record{}; record != IMAGE_DESC_RECORD_TYPE;) {
      check(DGifGetRecordType(gif_.get(), &record));
      if (record == TERMINATE_RECORD_TYPE) fail("the picture has no frames");
      if (record == EXTENSION_RECORD_TYPE) read_extension();
    }
    check(DGifGetImageDesc(gif_.get()));
    // A small frame may lie on a screen of any size.
    check_picture_size(size());
  }

  [[nodiscard]] Extent size() const override {
    const GifImageDesc& frame = gif_->Image;
    return {std::max(gif_->SHeight, frame.Top + frame.Height),
            std::max(gif_->SWidth, frame.Left + frame.Width)};
  }

  ByteRows decode(const PictureRegion& region, int channels,
                  std::vector<std::uint8_t>& room) override {
    const GifImageDesc& frame = gif_->Image;
    const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap;
    if (palette == nullptr || frame.Width == 0) fail("the picture is corrupt");
    const int components = channels == 0 && transparent_ != NO_TRANSPARENT_COLOR ? 4 : 3;
    const ByteRows rows = rows_in(room, size().height, size().width * components);
    const auto paint = [&](int y, int x, int index) {
      const GifColorType colour =
          index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
      const std::array<GifByteType, 4> pixel{
          colour.Red, colour.Green, colour.Blue,
          static_cast<GifByteType>(index == transparent_ ? 0 : 255)};
      std::copy_n(pixel.begin(), components, rows[y] + x * components);
    };
    // What the frame leaves bare is as in Pillow.
    for (int x = 0; x < size().width; ++x) paint(0, x, std::max(transparent_, 0));
    for (int y = 1; y < rows.count; ++y) std::copy_n(rows[0], rows.width, rows[y]);
    std::vector<GifPixelType> indices(frame.Width);
    for (const int y : gif_rows(frame)) {
      check(DGifGetLine(gif_.get(), indices.data(), frame.Width));
      for (int x = 0; x < frame.Width; ++x) paint(y, frame.Left + x, indices[x]);
    }
    return with_channels(region_of(rows, region, components), components, channels);
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int feed(GifFileType* gif, GifByteType* bytes, int wanted) {
    GifDecoder& self = *static_cast<GifDecoder*>(gif->UserData);
    const std::size_t count = self.encoded_.copy(reinterpret_cast<char*>(bytes), wanted, self.fed_);
    self.fed_ += count;
    return static_cast<int>(count);
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_.get(), &code, &block));
    GraphicsControlBlock control{};
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
  }

  void check(int status) const {
    if (status != GIF_OK) fail_with(gif_->Error);
  }

  [[noreturn]] void fail_with(int error) const {
    if (fed_ == encoded_.size()) fail_as_truncated(fed_);
    const char* cause = GifErrorString(error);
    fail("the picture is corrupt{}{}", cause != nullptr ? ": " : "", cause != nullptr ? cause : "");
  }

  std::string_view encoded_;
  std::size_t fed_ = 0;
  int transparent_ = NO_TRANSPARENT_COLOR;
  std::unique_ptr<GifFileType, Close> gif_;
};

}  // namespace

std::unique_ptr<PictureDecoder> open_gif(std::string_view encoded) {
  return std::make_unique<GifDecoder>(encoded);
}

}  // namespace cnn
