#include "io/images/thumbnail.hpp"

#include <cmath>
#include <cstdint>
#include <vector>

#include "graph/in_model_order.hpp"
#include "io/images/picture_files.hpp"

namespace cnn {
namespace {

std::vector<std::uint8_t> read_as_bytes(const ImageSource& images, std::size_t index,
                                        const ModelData& model) {
  const Normalisation& normalisation = model.normalisation;
  std::vector<std::uint8_t> bytes(images.shape().size());
  if (images.pixel_type() == PixelType::uint8) {
    images.read(index, std::as_writable_bytes(std::span(bytes)));
    return bytes;
  }
  std::vector<float> values(bytes.size());
  InModelOrder(images, model).read(index, std::as_writable_bytes(std::span(values)));
  const std::size_t pixels = images.shape().pixels();
  for (std::size_t at = 0; at < values.size(); ++at) {
    const float level =
        values[at] * normalisation.deviation.at(at / pixels) + normalisation.mean.at(at / pixels);
    const std::size_t place = model.preparation.bgr ? (2 - at / pixels) * pixels + at % pixels : at;
    bytes[place] = static_cast<std::uint8_t>(std::lround(std::fmin(std::fmax(level, 0), 255)));
  }
  return bytes;
}

}  // namespace

std::string thumbnail(const ImageSource& images, std::size_t index, const ModelData& model) {
  const Shape shape = images.shape();
  const int channels = shape.channels == 3 ? 3 : 1;
  const std::vector<std::uint8_t> planes = read_as_bytes(images, index, model);
  std::vector<std::uint8_t> interleaved(shape.pixels() * channels);
  for (std::size_t at = 0; at < interleaved.size(); ++at) {
    interleaved[at] = planes[at % channels * shape.pixels() + at / channels];
  }
  return encode_png({{channels, shape.height, shape.width}, interleaved});
}

}  // namespace cnn
