// Turns a model's output into pictures.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "cnn/tensor_files.hpp"
#include "core/fail.hpp"

namespace cnn {
namespace {

/// How a tensor holds each image.
struct Canvas {
  Shape shape;
  bool channels_last = false;

  [[nodiscard]] std::size_t index(int channel, std::size_t pixel) const {
    return channels_last ? pixel * shape.channels + channel : channel * shape.pixels() + pixel;
  }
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

/// From 0 for black to 1 for white.
float level_on(const PictureScale& scale, int channel, float value) {
  const float black = scale.black[channel % scale.black.size()];
  return (value - black) / (scale.white[channel % scale.white.size()] - black);
}

/// A network's pictures overshoot their scale, but only a little, and in few places.
void check_scale(std::span<const float> image, const Canvas& canvas, const PictureScale& scale) {
  std::size_t far_outside = 0;
  for (std::size_t pixel = 0; pixel < canvas.shape.pixels(); ++pixel) {
    for (int channel = 0; channel < canvas.shape.channels; ++channel) {
      const float level = level_on(scale, channel, image[canvas.index(channel, pixel)]);
      if (level < -0.25F || level > 1.25F) ++far_outside;
    }
  }
  const auto [least, most] = std::ranges::minmax(image);
  const float length = scale.white.front() - scale.black.front();
  const bool lost_in_it = length > 100 && least < most && least >= -1.5F && most <= 1.5F;
  if (far_outside * 20 > image.size() || lost_in_it) {
    fail("its values run from {:g} to {:g}, and do not lie on the scale {:g}..{:g}", least, most,
         scale.black.front() + 0.F, scale.white.front());
  }
}

Picture paint(std::span<const float> image, const Canvas& canvas, const PictureScale& scale) {
  if (!scale.certain) check_scale(image, canvas, scale);
  Picture picture{canvas.shape};
  picture.pixels.reserve(picture.shape.size());
  for (std::size_t pixel = 0; pixel < canvas.shape.pixels(); ++pixel) {
    for (int colour = 0; colour < canvas.shape.channels; ++colour) {
      const int channel = scale.bgr ? canvas.shape.channels - 1 - colour : colour;
      const float level = level_on(scale, channel, image[canvas.index(channel, pixel)]);
      picture.pixels.push_back(std::lround(255 * std::clamp(level, 0.F, 1.F)));
    }
  }
  return picture;
}

std::optional<float> mask_threshold(ValueType type, std::span<const float> values,
                                    const PictureScale& scale) {
  if (!is_real(type)) return std::nullopt;
  if (scale.certain) return (scale.black.front() + scale.white.front()) / 2;
  const auto [least, most] = std::ranges::minmax(values);
  return least >= 0 && most <= 1 ? 0.5F : 0.F;
}

/// PASCAL VOC's palette: the label's bits are dealt to red, green and blue from the top down.
void add_colour_of(unsigned label, Picture& picture) {
  for (unsigned colour = 0; colour < 3; ++colour) {
    unsigned level = 0;
    for (unsigned bit = 0; bit < 8; ++bit)
      level |= ((label >> (3 * bit + colour)) & 1) << (7 - bit);
    picture.pixels.push_back(level);
  }
}

/// A single channel holds a score to compare with `threshold`, or without one the class itself.
Picture paint_mask(std::span<const float> image, const Canvas& canvas,
                   std::optional<float> threshold) {
  Picture picture{{3, canvas.shape.height, canvas.shape.width}};
  picture.pixels.reserve(picture.shape.size());
  for (std::size_t pixel = 0; pixel < canvas.shape.pixels(); ++pixel) {
    int label = 0;
    for (int channel = 1; channel < canvas.shape.channels; ++channel) {
      if (image[canvas.index(channel, pixel)] > image[canvas.index(label, pixel)]) label = channel;
    }
    if (canvas.shape.channels == 1) {
      label = threshold ? static_cast<int>(image[pixel] > *threshold)
                        : static_cast<int>(std::clamp(image[pixel], 0.F, 0x1p24F));
    }
    add_colour_of(label, picture);
  }
  return picture;
}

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
  const HostTensor floats = tensor.as(ValueType::float32);
  const std::span<const float> values = floats.values<float>();
  const std::optional<Canvas> canvas = canvas_of(tensor.shape);
  if (!canvas || !is_drawable(tensor.shape, drawing))
    fail("a tensor of [{}] cannot be drawn", fmt::join(tensor.shape, ", "));
  if (values.empty()) return {};
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    fail("values that are not finite cannot be drawn");

  if (!scale.suits(tensor.shape))
    fail("the scale needs a black, and another white, for each channel");

  const bool as_picture = is_drawn_as_picture(tensor.shape, tensor.type, drawing);
  const PictureScale used =
      scale.certain || is_real(tensor.type) ? scale : PictureScale{{0}, {255}, scale.bgr, true};
  const std::optional<float> threshold = mask_threshold(tensor.type, values, scale);

  std::vector<Picture> pictures;
  for (std::span rest(values); !rest.empty(); rest = rest.subspan(canvas->shape.size()))
    pictures.push_back(as_picture ? paint(rest.first(canvas->shape.size()), *canvas, used)
                                  : paint_mask(rest, *canvas, threshold));
  return pictures;
}

}  // namespace cnn
