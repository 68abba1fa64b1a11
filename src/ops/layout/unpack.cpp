#include "ops/layout/unpack.hpp"

#include <array>

#include "ops/base/source.hpp"

namespace cnn {

Recipe unpack(const Capabilities& device, const Tensor& input, const Tensor& output) {
  using namespace argument;
  constexpr std::array unsigned_types{"uchar", "ushort", "uint"};
  return {.source = Source(device)
                        .define("INPUT", input)
                        .define("OUTPUT", output)
                        .define_code("BITS", unsigned_types.at(size_of(input.element) / 2))
                        .text_of("layout/unpack.cl"),
          .launches = {launch_over(
              device, "unpack",
              [pixels = output.shape.pixels()](std::size_t images) { return images * pixels; },
              {Input{}, Output{}, ImageCount{}})}};
}

}  // namespace cnn
