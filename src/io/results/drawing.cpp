// Turns a model's output into pictures.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "cnn/tensor_files.hpp"
#include "core/fail.hpp"
#include "core/host_tensor.hpp"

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

/// The values of black and white. A network's pictures overshoot their scale a little.
std::pair<float, float> scale_holding(float least, float most) {
  if (most > 2) return {0, 255};
  return {least < -0.5 ? -1 : 0, 1};
}

bool looks_like_picture(const HostTensor& tensor, int channels, float least, float most) {
  if (!has_colours(channels)) return false;
  if (!is_real(tensor.type)) return channels == 3;
  const auto [black, white] = scale_holding(least, most);
  // Logits pass 2 as well, but are as often below zero.
  return least >= black - (most > 2 ? most / 4 : white / 2);
}

Picture paint(std::span<const float> image, const Canvas& canvas, std::pair<float, float> scale) {
  const auto [black, white] = scale;
  Picture picture{canvas.shape};
  for (std::size_t pixel = 0; pixel < canvas.shape.pixels(); ++pixel) {
    for (int channel = 0; channel < canvas.shape.channels; ++channel) {
      const float level = (image[canvas.index(channel, pixel)] - black) / (white - black);
      picture.pixels.push_back(std::lround(255 * std::clamp(level, 0.F, 1.F)));
    }
  }
  return picture;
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

std::vector<Picture> draw(const HostTensor& tensor, Drawing drawing) {
  check_values_fill_shape(tensor);
  const std::optional<Canvas> canvas = canvas_of(tensor.shape);
  if (!canvas || !is_drawable(tensor.shape, drawing))
    fail("a tensor of [{}] cannot be drawn", fmt::join(tensor.shape, ", "));
  if (tensor.values.empty()) return {};
  if (!std::ranges::all_of(tensor.values, [](float value) { return std::isfinite(value); }))
    fail("values that are not finite cannot be drawn");

  const auto [least, most] = std::ranges::minmax(tensor.values);
  const bool as_picture = drawing == Drawing::automatic
                              ? looks_like_picture(tensor, canvas->shape.channels, least, most)
                              : drawing == Drawing::picture;
  const auto scale = is_real(tensor.type) ? scale_holding(least, most) : std::pair(0.F, 255.F);
  std::optional<float> threshold;
  if (is_real(tensor.type)) threshold = least >= 0 && most <= 1 ? 0.5F : 0.F;

  std::vector<Picture> pictures;
  for (std::span rest(tensor.values); !rest.empty(); rest = rest.subspan(canvas->shape.size()))
    pictures.push_back(as_picture ? paint(rest, *canvas, scale)
                                  : paint_mask(rest, *canvas, threshold));
  return pictures;
}

}  // namespace cnn
