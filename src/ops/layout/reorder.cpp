#include "ops/layout/reorder.hpp"

#include <fmt/ranges.h>

#include "core/arithmetic.hpp"
#include "ops/base/source.hpp"
#include "ops/layout/unpack.hpp"

namespace cnn {
namespace {

/// Made on the host, so that bytes give exactly the floats of images.bin on every device.
Constant normalised_bytes(const PixelRule& rule) {
  const std::size_t count = 256 * rule.mean.size();
  return {count * sizeof(float),
          [=](std::span<std::byte> table) {
            for (std::size_t index = 0; index < count; ++index) {
              const float centred = static_cast<float>(index % 256) - rule.mean[index / 256];
              write_element(Element::f32, table, index, centred / rule.deviation[index / 256]);
            }
          },
          {fmt::format("bytes less {} over {}", rule.mean, rule.deviation)}};
}

}  // namespace

Recipe reorder(const Capabilities& device, const Tensor& input, const Tensor& output,
               const std::optional<PixelRule>& pixels, bool open) {
  using namespace argument;
  const bool is_padded = output.layout.channel_multiple > 1;
  if (!is_padded && !pixels) return unpack(device, input, output, open);
  // Few images at a time, since the other side wants long runs of pixels.
  const int image_group = std::min(output.image_group(), 8);
  const int lanes =
      is_padded ? std::min(piece_bytes / size_of(output.element), output.stored_channels()) : 1;
  const Sizes sizes = sizes_of_copy(input, open);
  Recipe recipe{Source(device)
                    .define("VECTOR_WIDTH", lanes)
                    .define_code("INPUT", sizes.of(input))
                    .define_code("OUTPUT", sizes.of(output))
                    .define("IMAGE_GROUP", image_group)
                    .define("NORMALISE", pixels.has_value())
                    .define("REVERSED", pixels && pixels->reversed)
                    .text_of("layout/reorder.cl")};
  const Argument table = pixels ? recipe.add(normalised_bytes(*pixels)) : Argument{Input{}};
  const std::size_t pieces = output.shape.pixels() * output.stored_channels() / lanes;
  recipe.launches = {launch_over(
      device, "reorder", [=](std::size_t images) { return round_up(images, image_group) * pieces; },
      {Input{}, Output{}, table, OverflowFlag{}, LayerNumber{}, ImageCount{}, SizeTable{}})};
  return recipe;
}

}  // namespace cnn
