#include "ops/layout/unpack.hpp"

#include "core/arithmetic.hpp"
#include "ops/base/source.hpp"

namespace cnn {

Recipe unpack(const Capabilities& device, const Tensor& input, const Tensor& output, bool open) {
  using namespace argument;
  constexpr int sector_floats = 8;
  constexpr int page_floats = 1024;
  const bool transposes =
      output.layout.order == Layout::Order::planar && (open || output.shape.pixels() > 1);
  const int channels = output.shape.channels;
  const int most_channels = open && !has_few_channels(output) ? sector_floats : channels;
  const int tile_channels = device.is_cpu()
                                ? std::min(channels, page_floats)
                                : std::min(most_channels, transposes ? sector_floats : 1);
  const int tile_pixels = device.is_cpu() && transposes ? 16 : 1;
  const std::size_t tiles = divide_up<std::size_t>(output.shape.pixels(), tile_pixels) *
                            divide_up(channels, tile_channels);
  const Sizes sizes = sizes_of_copy(input, open);
  return {
      .source = Source(device)
                    .define("VECTOR_WIDTH", 1)
                    .define_code("INPUT", sizes.of(input))
                    .define_code("OUTPUT", sizes.of(output))
                    .define_code("TILE_CHANNELS", device.is_cpu() ? sizes.of_channels(tile_channels)
                                                                  : literal(tile_channels))
                    .define("TILE_PIXELS", tile_pixels)
                    .text_of("layout/unpack.cl"),
      .launches = {launch_over(device, "unpack",
                               [tiles](std::size_t images) { return images * tiles; },
                               {Input{}, Output{}, ImageCount{}, SizeTable{}})}};
}

}  // namespace cnn
