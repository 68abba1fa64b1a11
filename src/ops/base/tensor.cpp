#include "ops/base/tensor.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>

#include "core/arithmetic.hpp"
#include "core/narrow_float.hpp"

namespace cnn {
namespace {

/// The most images that a tile spans, so that tiles never reach past a tensor's end.
constexpr int largest_image_tile = 256;

template <class Stored>
Stored read_as(std::span<const std::byte> data, std::size_t index) {
  Stored value{};
  std::memcpy(&value, &data[index * sizeof value], sizeof value);
  return value;
}

void write_as(std::span<std::byte> data, std::size_t index, auto value) {
  std::memcpy(&data[index * sizeof value], &value, sizeof value);
}

}  // namespace

Element element_of(Precision precision) {
  constexpr std::array elements{Element::f32, Element::tf32, Element::f16, Element::bf16,
                                Element::u8};
  return elements.at(static_cast<std::size_t>(precision));
}

std::string_view to_string(Element element) {
  if (element == Element::i32) return "int32";
  return to_string(all_precisions.at(static_cast<std::size_t>(element)));
}

std::string to_string(const Tensor& tensor) {
  constexpr std::array orders{"planar", "channels-last", "image-tiled"};
  std::string text = fmt::format("{} {}, {}", to_string(tensor.element), to_string(tensor.shape),
                                 orders.at(static_cast<std::size_t>(tensor.layout.order)));
  if (tensor.whole_channels > 0)
    return fmt::format("{} at {} of {}", text, tensor.first_channel, tensor.pitch());
  return tensor.pitch() == tensor.shape.channels ? text
                                                 : fmt::format("{} in {}", text, tensor.pitch());
}

int size_of(Element element) {
  constexpr std::array sizes{4, 4, 2, 2, 1, 4};
  return sizes.at(static_cast<std::size_t>(element));
}

double rounding_error(Element element) {
  constexpr std::array errors{0x1p-24, 0x1p-11, 0x1p-11, 0x1p-8, 0.5 / 255, 0.0};
  return errors.at(static_cast<std::size_t>(element));
}

double read_element(Element element, std::span<const std::byte> data, std::size_t index) {
  switch (element) {
    case Element::f16:
      return from_fp16(read_as<std::uint16_t>(data, index));
    case Element::bf16:
      return from_bf16(read_as<std::uint16_t>(data, index));
    case Element::u8:
      return read_as<std::uint8_t>(data, index);
    case Element::i32:
      return read_as<std::int32_t>(data, index);
    default:
      return read_as<float>(data, index);
  }
}

void write_element(Element element, std::span<std::byte> data, std::size_t index, double stored) {
  const auto real = static_cast<float>(stored);
  switch (element) {
    case Element::i32:
      return write_as(data, index, static_cast<std::int32_t>(std::llrint(stored)));
    case Element::f32:
      return write_as(data, index, real);
    case Element::tf32:
      return write_as(data, index, to_tf32(real));
    case Element::f16:
      return write_as(data, index, to_fp16(real));
    case Element::bf16:
      return write_as(data, index, to_bf16(real));
    case Element::u8:
      return write_as(data, index, static_cast<std::uint8_t>(std::lrint(real)));
  }
}

Layout image_tiled(Element element) {
  return {Layout::Order::image_tiled, chunk_bytes / size_of(element)};
}

Layout narrow(Element element) {
  return {Layout::Order::channels_last, piece_bytes / size_of(element)};
}

int Tensor::stored_channels() const { return round_up(shape.channels, layout.channel_multiple); }

int Tensor::stored_images() const {
  return layout.order == Layout::Order::image_tiled ? round_up(images, largest_image_tile) : images;
}

std::size_t Tensor::size() const { return shape.pixels() * pitch() * stored_images(); }

std::size_t Tensor::offset_of(int image, int channel, int y, int x) const {
  const std::size_t pixel = static_cast<std::size_t>(y) * shape.width + x;
  if (layout.order == Layout::Order::planar) {
    return image * shape.size() + channel * shape.pixels() + pixel;
  }
  if (layout.order == Layout::Order::channels_last) {
    return (image * shape.pixels() + pixel) * pitch() + first_channel + channel;
  }
  const int piece = std::min(piece_bytes / size_of(element), stored_channels());
  const int chunk = std::min(4 * piece, stored_channels());
  const std::size_t slab = pixel * (stored_channels() / chunk) + channel / chunk;
  return (slab * stored_images() + image / 8 * 8) * chunk +
         (channel % chunk / piece * 8 + image % 8) * piece + channel % piece;
}

}  // namespace cnn
