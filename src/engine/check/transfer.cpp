#include "engine/check/transfer.hpp"

#include <algorithm>

namespace cnn {
namespace {

std::size_t bytes_holding(Tensor tensor, int images) {
  if (tensor.layout.order != Layout::Order::image_tiled) tensor.images = images;
  return tensor.bytes();
}

}  // namespace

void upload(const Context& context, const cl::Buffer& buffer, const Tensor& tensor,
            const Maps& maps) {
  context.map(buffer, bytes_holding(tensor, maps.images), CL_MAP_WRITE, [&](auto data) {
    maps.for_each([&](int image, int channel, int y, int x) {
      double stored = maps.at(image, channel, y, x);
      if (tensor.element == Element::u8)
        stored = std::clamp(tensor.quantisation.quantise(static_cast<float>(stored)), 0.F, 255.F);
      write_element(tensor.element, data, tensor.offset_of(image, channel, y, x), stored);
      if (channel > 0) return;
      for (int spare = tensor.shape.channels; spare < tensor.stored_channels(); ++spare) {
        write_element(tensor.element, data, tensor.offset_of(image, spare, y, x), 0);
      }
    });
  });
}

Maps download(const Context& context, const cl::Buffer& buffer, const Tensor& tensor, int images) {
  Maps maps{images, tensor.shape};
  context.map(buffer, bytes_holding(tensor, images), CL_MAP_READ, [&](auto data) {
    maps.for_each([&](int image, int channel, int y, int x) {
      const double stored =
          read_element(tensor.element, data, tensor.offset_of(image, channel, y, x));
      maps.values[maps.index(image, channel, y, x)] =
          tensor.element == Element::u8 ? tensor.quantisation.dequantise(static_cast<float>(stored))
                                        : stored;
    });
  });
  return maps;
}

}  // namespace cnn
