// Turns a model's output into pictures.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>

#include "cnn/tensor_files.hpp"
#include "core/copy_values.hpp"
#include "core/fail.hpp"
#include "io/images/picture_files.hpp"

namespace cnn {
namespace {

/// How a tensor holds each image.
struct Canvas {
  Shape shape;
  bool channels_last = false;
};

bool has_colours(int channels) { return channels == 1 || channels == 3; }

std::optional<Canvas> canvas_of(const std::vector<int>& dims) {
  Canvas canvas;
  if (dims.size() == 3) {
    canvas = {{1, dims[1], dims[2]}};
  } else if (dims.size() == 4 && has_colours(dims[3]) && !has_colours(dims[1])) {
    canvas = {{dims[3], dims[1], dims[2]}, true};
  } else if (dims.size() == 4) {
    canvas = {{dims[1], dims[2], dims[3]}};
  }
  if (canvas.shape.channels < 1 || canvas.shape.height < 2 || canvas.shape.width < 2)
    return std::nullopt;
  return canvas;
}

/// PASCAL VOC's palette: the label's bits are dealt to red, green and blue from the top down.
std::uint8_t colour_of(unsigned label, unsigned colour) {
  unsigned level = 0;
  for (unsigned bit = 0; bit < 8; ++bit) level |= ((label >> (3 * bit + colour)) & 1) << (7 - bit);
  return static_cast<std::uint8_t>(level);
}

/// Paints a tensor's images a row at a time, so that a huge one is never copied.
class Painter {
 public:
  /// Throws an InputError if any of the images cannot be drawn.
  Painter(const HostTensor& tensor, Drawing drawing, const PictureScale& scale)
      : tensor_(tensor.is_on_device() ? tensor.as(tensor.type) : tensor),
        as_picture_(is_drawn_as_picture(tensor.shape, tensor.type, drawing)),
        scale_(scale.certain || is_real(tensor.type) ? scale
                                                     : PictureScale{{0}, {255}, scale.bgr, true}) {
    if (!is_drawable(tensor.shape, drawing))
      fail("a tensor of [{}] cannot be drawn", fmt::join(tensor.shape, ", "));
    canvas_ = canvas_of(tensor.shape).value();
    if (images() == 0) return;
    if (!scale.suits(tensor.shape))
      fail("the scale needs a black, and another white, for each channel");
    values_.resize(std::size_t{1} * canvas_.shape.channels * canvas_.shape.width);
    bytes_.resize(std::size_t{1} * shape().channels * canvas_.shape.width);
    bool are_probabilities = true;
    for (int image = 0; image < images(); ++image) {
      const auto [least, most] = checked_extremes(image);
      are_probabilities &= least >= 0 && most <= 1;
    }
    if (!is_real(tensor.type)) return;
    threshold_ = are_probabilities ? 0.5F : 0.F;
    if (scale.certain) threshold_ = (scale.black.front() + scale.white.front()) / 2;
  }

  [[nodiscard]] int images() const { return tensor_.shape.front(); }
  [[nodiscard]] Shape shape() const {
    return {as_picture_ ? canvas_.shape.channels : 3, canvas_.shape.height, canvas_.shape.width};
  }

  /// As [x][channel], until the next call.
  std::span<const std::uint8_t> row(int image, int y) {
    read_row(image, y);
    if (as_picture_) {
      paint_colours();
    } else {
      paint_mask();
    }
    return bytes_;
  }

 private:
  void read_row(int image, int y) {
    const auto [channels, height, width] = canvas_.shape;
    const std::size_t runs = canvas_.channels_last ? 1 : channels;
    const std::size_t length = values_.size() / runs;
    for (std::size_t run = 0; run < runs; ++run) {
      gather(tensor_, ((image * runs + run) * height + y) * length, ValueType::float32,
             std::as_writable_bytes(std::span(values_).subspan(run * length, length)));
    }
  }

  [[nodiscard]] float value_at(int channel, std::size_t x) const {
    const auto [channels, height, width] = canvas_.shape;
    return values_[canvas_.channels_last ? x * channels + channel : channel * width + x];
  }

  /// Calls `take` with each column of the row, and its level from 0 for black to 1 for white.
  void for_levels(int channel, const auto& take) const {
    const float black = scale_.black[channel % scale_.black.size()];
    const float length = scale_.white[channel % scale_.white.size()] - black;
    for (int x = 0; x < canvas_.shape.width; ++x) take(x, (value_at(channel, x) - black) / length);
  }

  /// A network's pictures overshoot their scale, but only a little, and in few places.
  std::pair<float, float> checked_extremes(int image) {
    const bool checks_scale = as_picture_ && !scale_.certain;
    float least = std::numeric_limits<float>::infinity();
    float most = -least;
    std::size_t far_outside = 0;
    for (int y = 0; y < canvas_.shape.height; ++y) {
      read_row(image, y);
      for (const float value : values_) {
        if (!std::isfinite(value)) fail("values that are not finite cannot be drawn");
        least = std::min(least, value);
        most = std::max(most, value);
      }
      for (int channel = 0; checks_scale && channel < canvas_.shape.channels; ++channel) {
        for_levels(channel,
                   [&](int /*x*/, float level) { far_outside += level < -0.25F || level > 1.25F; });
      }
    }
    const float length = scale_.white.front() - scale_.black.front();
    const bool lost_in_it = length > 100 && least < most && least >= -1.5F && most <= 1.5F;
    if (checks_scale && (far_outside * 20 > canvas_.shape.size() || lost_in_it)) {
      fail("its values run from {:g} to {:g}, and do not lie on the scale {:g}..{:g}", least, most,
           scale_.black.front() + 0.F, scale_.white.front());
    }
    return {least, most};
  }

  void paint_colours() {
    const int channels = canvas_.shape.channels;
    for (int colour = 0; colour < channels; ++colour) {
      for_levels(scale_.bgr ? channels - 1 - colour : colour, [&](std::size_t x, float level) {
        // Half of one more than the double rounds to the nearest, without a call for each value.
        const auto doubled = static_cast<int>(510 * std::clamp(level, 0.F, 1.F));
        bytes_[x * channels + colour] = static_cast<std::uint8_t>((doubled + 1) / 2);
      });
    }
  }

  /// A single channel holds a score to compare with the threshold, or without one the class itself.
  void paint_mask() {
    auto next = bytes_.begin();
    for (int x = 0; x < canvas_.shape.width; ++x) {
      int label = 0;
      for (int channel = 1; channel < canvas_.shape.channels; ++channel) {
        if (value_at(channel, x) > value_at(label, x)) label = channel;
      }
      if (canvas_.shape.channels == 1) {
        label = threshold_ ? static_cast<int>(values_[x] > *threshold_)
                           : static_cast<int>(std::clamp(values_[x], 0.F, 0x1p24F));
      }
      for (unsigned colour = 0; colour < 3; ++colour) *next++ = colour_of(label, colour);
    }
  }

  HostTensor tensor_;
  bool as_picture_;
  PictureScale scale_;
  Canvas canvas_;
  std::optional<float> threshold_;
  std::vector<float> values_;  ///< Of one row, with its channels as the tensor has them.
  std::vector<std::uint8_t> bytes_;
};

}  // namespace

bool is_drawable(const std::vector<int>& shape, Drawing drawing) {
  const std::optional<Canvas> canvas = canvas_of(shape);
  return canvas && (drawing != Drawing::picture || has_colours(canvas->shape.channels));
}

bool is_drawn_as_picture(const std::vector<int>& shape, ValueType type, Drawing drawing) {
  if (drawing == Drawing::mask || !is_drawable(shape, Drawing::picture)) return false;
  return drawing == Drawing::picture || is_real(type) ||
         canvas_of(shape).value().shape.channels == 3;
}

bool PictureScale::suits(const std::vector<int>& shape) const {
  const std::optional<Canvas> canvas = canvas_of(shape);
  if (!canvas || black.empty() || black.size() != white.size()) return false;
  for (std::size_t at = 0; at < black.size(); ++at) {
    const bool has_length = std::isnormal(white[at] - black[at]);
    const bool like_first = black[at] == black.front() && white[at] == white.front();
    if (!has_length || (!like_first && std::ssize(black) != canvas->shape.channels)) return false;
  }
  return true;
}

std::vector<Picture> draw(const HostTensor& tensor, Drawing drawing, const PictureScale& scale) {
  Painter painter(tensor, drawing, scale);
  std::vector<Picture> pictures(painter.images(), {painter.shape()});
  for (int image = 0; auto& [shape, pixels] : pictures) {
    pixels.reserve(shape.size());
    for (int y = 0; y < shape.height; ++y)
      std::ranges::copy(painter.row(image, y), std::back_inserter(pixels));
    ++image;
  }
  return pictures;
}

void save_drawings(std::span<const std::filesystem::path> paths, const HostTensor& tensor,
                   Drawing drawing, const PictureScale& scale) {
  Painter painter(tensor, drawing, scale);
  if (std::ssize(paths) != painter.images())
    fail("{} images cannot be drawn into {} files", painter.images(), paths.size());
  for (int image = 0; image < painter.images(); ++image)
    save_picture(paths[image], painter.shape(),
                 [&](int y) { return painter.row(image, y).data(); });
}

}  // namespace cnn
