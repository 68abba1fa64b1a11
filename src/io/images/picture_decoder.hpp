#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "cnn/window.hpp"
#include "io/images/byte_rows.hpp"
#include "io/images/exif.hpp"

namespace cnn {

struct PictureRegion {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;
};

/// A picture whose header has been read. Its errors name no file.
class PictureDecoder {
 public:
  virtual ~PictureDecoder() = default;

  /// As it is stored.
  [[nodiscard]] virtual Extent size() const = 0;
  [[nodiscard]] virtual Orientation orientation() const { return {}; }
  /// Gives the region as [y][x][channel], with 1 or 3 channels, or for 0 with its own. The pixels
  /// lie in `room`, which only ever grows, or in the decoder. It may be called once.
  virtual ByteRows decode(const PictureRegion& region, int channels,
                          std::vector<std::uint8_t>& room) = 0;
};

// Each reads from `encoded` for as long as it lives, and throws an InputError if the header is
// corrupt or states more pixels than the limit.

/// Chooses among the others by content.
std::unique_ptr<PictureDecoder> open_picture(std::string& encoded);
std::unique_ptr<PictureDecoder> open_avif(std::string_view encoded);
std::unique_ptr<PictureDecoder> open_gif(std::string_view encoded);
std::unique_ptr<PictureDecoder> open_jpeg(std::string_view encoded);
std::unique_ptr<PictureDecoder> open_png(std::string_view encoded);
std::unique_ptr<PictureDecoder> open_tiff(std::string_view encoded);
std::unique_ptr<PictureDecoder> open_webp(std::string_view encoded);
/// For BMP and PPM. It may rewrite the file in a form that stb reads rightly.
std::unique_ptr<PictureDecoder> open_with_stb(std::string& encoded);

// For the decoders.

/// Throws an InputError past the limit, or if `bytes` could not hold the pixels even at the
/// format's densest, since making up the missing ones would take long.
void check_picture_size(Extent size, std::size_t bytes = 1,
                        double most_pixels_per_byte = std::numeric_limits<double>::infinity());
[[noreturn]] void fail_as_truncated(std::size_t bytes);

/// Rows without gaps in `room`, which grows if it must.
ByteRows rows_in(std::vector<std::uint8_t>& room, int count, int width);
ByteRows region_of(const ByteRows& rows, const PictureRegion& region, int channels);
/// In place, drops the alpha of RGBA pixels, or turns those or RGB ones to grey. For 0 `channels`
/// they stay as they are.
ByteRows with_channels(const ByteRows& pixels, int components, int channels);

}  // namespace cnn
