#include "io/images/picture_fit.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "io/images/resize_filter.hpp"

namespace cnn {
namespace {

/// The height and the width of the whole picture, once resized.
std::pair<std::int64_t, std::int64_t> resized_sides(Extent own, Extent target, Fit fit) {
  if (fit == Fit::stretch || fit == Fit::unstated) return {target.height, target.width};
  // torchvision truncates the longer side. timm, for an oblong, and letterboxes round it.
  const bool truncates = fit == Fit::crop && target.height == target.width;
  const auto scaled = [&](int side, int to, int from) {
    const double exact = 1.0 * side * to / from;
    return std::max<std::int64_t>(std::llrint(truncates ? std::floor(exact) : exact), 1);
  };
  const bool wider = 1.0 * own.width * target.height >= 1.0 * own.height * target.width;
  if (wider == (fit == Fit::crop))
    return {target.height, scaled(own.width, target.height, own.height)};
  return {scaled(own.height, target.width, own.width), target.width};
}

std::pair<std::int64_t, std::int64_t> truncated_sides(Extent own, double gain) {
  const auto scaled = [&](int side) {
    return std::max<std::int64_t>(std::llrint(std::floor(side * gain)), 1);
  };
  return {scaled(own.height), scaled(own.width)};
}

AxisPlacement placement_of(const AxisResize& axis, int bar) {
  return {static_cast<double>(axis.to) / axis.from, static_cast<double>(bar - axis.first)};
}

/// The middle of a resized side, as far as the input has room for it.
AxisResize centred(AxisResize axis, int input, bool rounds_down) {
  const double half = static_cast<double>(std::max<std::int64_t>(axis.to - input, 0)) / 2;
  axis.first = std::llrint(rounds_down ? std::floor(half) : half);
  axis.count = static_cast<int>(std::min<std::int64_t>(axis.to, input));
  return axis;
}

/// An unstated fit takes only the pictures for which there is no choice to make.
void require_fit(Extent own, Extent input, const Preparation& preparation) {
  if (preparation.fit != Fit::unstated) return;
  if (!preparation.obstacle.empty()) fail(Missing::fit, "{}", preparation.obstacle);
  const auto rounds_to = [](int side, double exact) { return std::abs(side - exact) < 0.5; };
  if ((rounds_to(input.width, 1.0 * own.width * input.height / own.height) &&
       rounds_to(input.height, 1.0 * own.height * input.width / own.width)) ||
      preparation.size_for(own) == input) {
    return;
  }
  fail(Missing::fit,
       "the picture is {} wide and {} high, the model takes {} by {}, and nothing says how to fit "
       "it",
       own.width, own.height, input.width, input.height);
}

}  // namespace

PictureFit::PictureFit(Extent stored, Orientation orientation, const Shape& input,
                       const Preparation& preparation, FitManner manner)
    : input_(input), fill_(preparation.fit == Fit::letterbox ? preparation.fill : 0) {
  const Extent own = orientation.turned(stored);
  require_fit(own, {input.height, input.width}, preparation);
  const Extent target = preparation.resize.value_or(Extent{input.height, input.width});
  const bool in_corner = manner.in_corner && preparation.fit == Fit::letterbox;
  const double gain = std::min(1.0 * target.height / own.height, 1.0 * target.width / own.width);
  const auto [height, width] =
      in_corner ? truncated_sides(own, gain) : resized_sides(own, target, preparation.fit);
  const AxisResize down =
      centred({own.height, height, 0, 0, orientation.mirrored_down, manner.antialiased},
              input.height, preparation.crop_rounds_down);
  const AxisResize across =
      centred({own.width, width, 0, 0, orientation.mirrored_across, manner.antialiased},
              input.width, preparation.crop_rounds_down);
  shown_ = {(input.height - down.count) / 2, (input.width - across.count) / 2, down.count,
            across.count};
  placement_ = {placement_of(down, shown_.top), placement_of(across, shown_.left)};
  if (in_corner) {
    shown_.top = shown_.left = 0;
    placement_ = {{gain}, {gain}};
  }
  // Pillow's rule since its version 13. The order shows where a cubic overshoots and is clamped.
  down_first_ = own.height - height > std::max<std::int64_t>(2 * (own.width - width), 0);
  stored_rows_first_ = down_first_ != orientation.transposed;
  std::optional<Interpolation> interpolation = preparation.interpolation;
  if (!interpolation && (preparation.fit == Fit::crop || preparation.fit == Fit::letterbox ||
                         preparation.resize || own == target))
    interpolation = Interpolation::bilinear;
  first_ = sums_for(down_first_ ? down : across, interpolation);
  second_ = sums_for(down_first_ ? across : down, interpolation);
}

PictureRegion PictureFit::region() const {
  const RowSums& rows = stored_rows_first_ ? first_ : second_;
  const RowSums& columns = stored_rows_first_ ? second_ : first_;
  return {rows.start, columns.start, rows.length, columns.length};
}

void PictureFit::apply(const ByteRows& pixels, std::span<std::uint8_t> planes,
                       std::vector<std::uint8_t>& room) const {
  const int side = first_.results();
  const ByteRows narrow = rows_in(room, second_.length, input_.channels * side);
  if (stored_rows_first_) {
    resize_stored_rows(pixels, narrow);
  } else {
    resize_stored_columns(pixels, narrow);
  }
  if (shown_.height < input_.height || shown_.width < input_.width)
    std::ranges::fill(planes, fill_);
  std::vector<std::uint8_t> sideways_room;
  for (int channel = 0; channel < input_.channels; ++channel) {
    const ByteRows plane{&planes[channel * input_.pixels()], input_.width, input_.height,
                         input_.width};
    const ByteRows shown = region_of(plane, shown_, 1);
    const ByteRows resized = down_first_ ? rows_in(sideways_room, shown.width, side) : shown;
    sum_rows(region_of(narrow, {0, channel * side, narrow.count, side}, 1), second_, resized);
    if (down_first_) transpose(resized, shown);
  }
}

void PictureFit::resize_stored_columns(const ByteRows& pixels, const ByteRows& narrow) const {
  // A strip of rows at a time, which stays in the first cache, as [x][channel][y].
  const int side = first_.results();
  const int rows = std::min(vector_bytes, pixels.count);
  const int column_bytes = input_.channels * rows;
  std::vector<std::uint8_t> room;
  const ByteRows strips = rows_in(room, first_.length + side, column_bytes);
  const ByteRows wide{strips[0], column_bytes, first_.length, column_bytes};
  const ByteRows resized{strips[wide.count], column_bytes, side, column_bytes};
  for (int next = 0; next < pixels.count; next += rows) {
    const int top = std::min(next, pixels.count - rows);
    transpose({pixels[top], pixels.stride, rows, pixels.width},
              {wide.first, rows, pixels.width, rows});
    sum_rows(wide, first_, resized);
    for (int channel = 0; channel < input_.channels; ++channel) {
      transpose(region_of(resized, {0, channel * rows, side, rows}, 1),
                region_of(narrow, {top, channel * side, rows, side}, 1));
    }
  }
}

void PictureFit::resize_stored_rows(const ByteRows& pixels, const ByteRows& narrow) const {
  const int side = first_.results();
  std::vector<std::uint8_t> room;
  const ByteRows resized = rows_in(room, side, pixels.width);
  sum_rows(pixels, first_, resized);
  transpose(resized, {narrow.first, side, resized.width, side});
}

}  // namespace cnn
