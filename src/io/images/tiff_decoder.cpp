#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "io/file/limits.hpp"
#include "io/images/binary_fields.hpp"
#include "io/images/picture_decoder.hpp"

namespace cnn {
namespace {

/// The file as libtiff reads it, and the first thing that went wrong.
struct TiffStream {
  std::string_view encoded;
  toff_t place = 0;
  std::string error;

  static TiffStream& of(void* handle) { return *static_cast<TiffStream*>(handle); }

  static tmsize_t read(thandle_t handle, void* bytes, tmsize_t wanted) {
    TiffStream& self = of(handle);
    const std::size_t count =
        part_of(self.encoded, self.place).copy(static_cast<char*>(bytes), wanted);
    self.place += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int origin) {
    TiffStream& self = of(handle);
    if (origin != SEEK_SET) offset += origin == SEEK_CUR ? self.place : self.encoded.size();
    return self.place = offset;
  }

  /// Unless it can map them, libtiff 4.5 refuses uncompressed tiles that are not whole kibibytes.
  static int map(thandle_t handle, void** start, toff_t* bytes) {
    *start = const_cast<char*>(of(handle).encoded.data());
    *bytes = of(handle).encoded.size();
    return 1;
  }

  static int note_error(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                        std::va_list values) {
    std::array<char, 256> message{};
    std::vsnprintf(message.data(), message.size(), format, values);
    if (of(handle).error.empty()) of(handle).error = message.data();
    return 1;
  }

  /// After a warning these codecs make pixels up. Other warnings are about tags.
  static int note_warning(TIFF* tiff, void* handle, const char* module, const char* format,
                          std::va_list values) {
    const std::string_view codec = module != nullptr ? module : "";
    const bool loses =
        codec == "JPEGLib" || codec.starts_with("Fax") || codec.starts_with("PackBits");
    return loses ? note_error(tiff, handle, module, format, values) : 1;
  }

  TIFF* open() {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), limits::picture_bytes);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), note_warning, this);
    return TIFFClientOpenExt(
        "TIFF", "r", this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t handle) { return toff_t{of(handle).encoded.size()}; }, map, nullptr,
        options.get());
  }
};

/// In place, on RGBA.
void divide_by_alpha(const ByteRows& rows) {
  for (int y = 0; y < rows.count; ++y) {
    for (std::uint8_t* pixel = rows[y]; pixel < rows[y] + rows.width; pixel += 4) {
      for (int colour = 0; colour < 3 && pixel[3] != 0; ++colour)
        pixel[colour] = static_cast<std::uint8_t>(std::min(pixel[colour] * 255 / pixel[3], 255));
    }
  }
}

/// Of the first page.
class TiffDecoder final : public PictureDecoder {
 public:
  explicit TiffDecoder(std::string_view encoded) : stream_{encoded} {
    tiff_.reset(stream_.open());
    if (!tiff_) fail_with_error();
    stream_.error.clear();  // It was of a tag that libtiff can do without.
    if ((field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0)
      fail("its first page is only a preview, as in a camera's raw file; convert it to PNG");
    const auto format = field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID)
      fail(
          "its samples are floats or signed, which have no set black and white; convert it to PNG");
    // A blank page of any size takes a few bytes.
    check_picture_size(size());
    if (TIFFIsTiled(tiff_.get()) != 0) check_picture_size({size().height, padded_width()});
  }

  [[nodiscard]] Extent size() const override {
    return {side(TIFFTAG_IMAGELENGTH), side(TIFFTAG_IMAGEWIDTH)};
  }

  [[nodiscard]] Orientation orientation() const override {
    return Orientation::numbered(field<std::uint16_t>(TIFFTAG_ORIENTATION));
  }

  ByteRows decode(const PictureRegion& region, int channels,
                  std::vector<std::uint8_t>& room) override {
    const int alpha = take_alpha();
    std::array<char, 1024> cause{};
    TIFFRGBAImage image{};
    if (TIFFRGBAImageBegin(&image, tiff_.get(), /*stop_on_error=*/1, cause.data()) == 0)
      fail("this kind of TIFF is not read; convert it to PNG ({})", cause.data());
    const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> end(&image, TIFFRGBAImageEnd);
    const bool grey =
        image.photometric == PHOTOMETRIC_MINISBLACK || image.photometric == PHOTOMETRIC_MINISWHITE;
    refuse_misread_samples(image, grey, alpha);
    image.req_orientation = image.orientation;  // So the pixels come as they are stored.
    image.width = padded_width();
    const ByteRows rows = rows_in(room, size().height, padded_width() * 4);
    if (TIFFRGBAImageGet(&image, reinterpret_cast<std::uint32_t*>(rows.first), image.width,
                         rows.count) == 0 ||
        !stream_.error.empty()) {
      fail_with_error();
    }
    const ByteRows pixels = region_of(rows, region, 4);
    if (alpha == EXTRASAMPLE_ASSOCALPHA) divide_by_alpha(pixels);
    if (channels == 0 && alpha == EXTRASAMPLE_UNSPECIFIED) channels = grey ? 1 : 3;
    return with_channels(pixels, 4, channels);
  }

 private:
  template <class Value>
  [[nodiscard]] Value field(std::uint32_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  [[nodiscard]] int side(std::uint32_t tag) const {
    return static_cast<int>(
        std::min<std::size_t>(field<std::uint32_t>(tag), limits::picture_pixels + 1));
  }

  /// libtiff shears grey tiles of several bytes a pixel where it has to cut them short.
  [[nodiscard]] int padded_width() const {
    return round_up(size().width, std::max(side(TIFFTAG_TILEWIDTH), 1));
  }

  /// Returns the kind of the file's alpha, and keeps libtiff from multiplying the colours by it.
  int take_alpha() {
    std::uint16_t count = 0;
    const std::uint16_t* stored = nullptr;
    TIFFGetFieldDefaulted(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &stored);
    if (count == 0) return EXTRASAMPLE_UNSPECIFIED;
    std::vector<std::uint16_t> kinds(stored, stored + count);
    const int alpha = std::exchange(kinds.front(), EXTRASAMPLE_ASSOCALPHA);
    TIFFSetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, count, kinds.data());
    return alpha;
  }

  /// libtiff would show the first band of a multispectral picture, and take grey that is stored in
  /// planes for black at zero.
  static void refuse_misread_samples(const TIFFRGBAImage& image, bool grey, int alpha) {
    if (grey && image.samplesperpixel > (alpha == EXTRASAMPLE_UNSPECIFIED ? 1 : 2))
      fail("it has {} bands, and does not say which are colours; convert it to PNG",
           image.samplesperpixel);
    if (image.photometric == PHOTOMETRIC_MINISWHITE && image.isContig == 0)
      fail("it holds inverted grey and alpha in planes, which is not read; convert it to PNG");
  }

  [[noreturn]] void fail_with_error() const {
    fail("the picture is truncated or corrupt{}{}", stream_.error.empty() ? "" : ": ",
         stream_.error);
  }

  TiffStream stream_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace

std::unique_ptr<PictureDecoder> open_tiff(std::string_view encoded) {
  return std::make_unique<TiffDecoder>(encoded);
}

}  // namespace cnn
