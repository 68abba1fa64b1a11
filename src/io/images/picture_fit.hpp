#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cnn/preparation.hpp"
#include "io/images/exif.hpp"
#include "io/images/picture_decoder.hpp"

namespace cnn {

/// Whether nothing is asked of the size or the filter.
inline bool is_plain_stretch(const Preparation& preparation) {
  return preparation.fit == Fit::stretch && !preparation.resize && !preparation.interpolation;
}

/// Where detectors' libraries depart from Pillow.
struct FitManner {
  bool antialiased = true;
  bool in_corner = false;  ///< A letterbox is YOLOX's: at the top left, with its sides truncated.
};

/// Along one axis, a place in the input is that in the upright picture * scale + shift.
struct AxisPlacement {
  double scale = 1;
  double shift = 0;

  [[nodiscard]] double in_picture(double place) const { return (place - shift) / scale; }
};

struct Placement {
  AxisPlacement down;
  AxisPlacement across;
};

/// Takes a picture of one size to a model's input. As in Pillow, it is resized along one axis,
/// rounded to bytes and resized along the other; but only what the input shows is worked out.
class PictureFit {
 public:
  /// Throws an InputError if the picture needs a fit, and none is stated.
  PictureFit(Extent stored, Orientation orientation, const Shape& input,
             const Preparation& preparation, FitManner manner = {});

  [[nodiscard]] const Placement& placement() const { return placement_; }
  /// The stored pixels that it takes.
  [[nodiscard]] PictureRegion region() const;
  /// From that region, with the input's channels, to [channel][y][x]. `room` only ever grows.
  void apply(const ByteRows& pixels, std::span<std::uint8_t> planes,
             std::vector<std::uint8_t>& room) const;

 private:
  // Both fill `narrow` as [second axis][channel][first axis].
  void resize_stored_columns(const ByteRows& pixels, const ByteRows& narrow) const;
  void resize_stored_rows(const ByteRows& pixels, const ByteRows& narrow) const;

  Shape input_;
  std::uint8_t fill_;
  PictureRegion shown_;  ///< Where the picture lies in the input.
  Placement placement_;
  bool down_first_ = false;
  bool stored_rows_first_ = false;
  RowSums first_;
  RowSums second_;
};

}  // namespace cnn
