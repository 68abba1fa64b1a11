#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "cnn/precision.hpp"
#include "cnn/shape.hpp"
#include "graph/quantisation.hpp"

// How tensors lie in device memory. Mirrors cl/base/tensor.h.
namespace cnn {

enum class Element { f32, tf32, f16, bf16, u8, i32 };

Element element_of(Precision precision);
int size_of(Element element);
/// Half the gap between neighbouring values, relative to their size. For u8, to the whole range.
double rounding_error(Element element);

double read_element(Element element, std::span<const std::byte> data, std::size_t index);
/// Rounds to nearest. A u8 takes -128 to 255, so that it serves for signed weights too.
void write_element(Element element, std::span<std::byte> data, std::size_t index, double stored);

inline constexpr int piece_bytes = 16;  ///< The widest load of a GPU's work-item.
inline constexpr int chunk_bytes = 4 * piece_bytes;

struct Layout {
  enum class Order {
    planar,         ///< [image][channel][y][x]
    channels_last,  ///< [image][y][x][channel]
    image_tiled,    ///< [y][x][chunk][image / 8][piece][image % 8][channel]: as wgmma reads it.
  };
  Order order = Order::channels_last;
  int channel_multiple = 16;  ///< Channels are padded to this, with finite values.

  bool operator==(const Layout&) const = default;
};

inline constexpr Layout planar{Layout::Order::planar, 1};
inline constexpr Layout channels_last{};
/// Channels-last without padding, as callers hold it.
inline constexpr Layout interleaved{Layout::Order::channels_last, 1};
Layout image_tiled(Element element);
/// Channels-last, padded to one piece only: for pixels as small as a picture's.
Layout narrow(Element element);
/// Four channels to a pixel, which is all that a picture needs.
inline constexpr Layout picture_layout{Layout::Order::channels_last, 4};

struct Tensor {
  Shape shape;
  int images = 1;
  Element element = Element::f32;
  Layout layout;
  Quantisation quantisation;
  /// For part of a channels-last concatenation: the whole's stored channels, and its place in them.
  /// Kernels are told at launch where their output starts, and few read parts that start past 0.
  int whole_channels = 0;
  int first_channel = 0;
  /// Unless it is 0, only so many rows exist, and the map's rows take them in turn. A power of two.
  int ring_rows = 0;

  [[nodiscard]] int stored_channels() const;
  /// From one pixel to the next, in elements, if it is channels-last.
  [[nodiscard]] int pitch() const {
    return whole_channels > 0 ? whole_channels : stored_channels();
  }
  [[nodiscard]] int stored_images() const;
  /// In elements, padding included.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t bytes() const { return size() * size_of(element); }
  [[nodiscard]] std::size_t offset_of(int image, int channel, int y, int x) const;

  /// How many images a kernel should take together for each pixel, so that it moves long runs.
  [[nodiscard]] int image_group() const {
    if (layout.order != Layout::Order::image_tiled) return 1;
    return images >= 512 ? 128 : 8;
  }
  [[nodiscard]] bool fits_one_piece() const {
    return shape.channels * size_of(element) <= piece_bytes;
  }
  [[nodiscard]] Tensor laid_out(Layout other) const {
    return {shape, images, element, other, quantisation};
  }
  bool operator==(const Tensor&) const = default;
};

/// Such as "fp16 64x56x56, channels-last".
std::string to_string(const Tensor& tensor);
std::string_view to_string(Element element);

}  // namespace cnn
