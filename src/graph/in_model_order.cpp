#include "graph/in_model_order.hpp"

#include <algorithm>

namespace cnn {

InModelOrder::InModelOrder(const ImageSource& images, const ModelData& model)
    : images_(&images), normalisation_(model.normalisation) {
  if (images.pixel_type() == PixelType::float32) {
    if (normalisation_.floats.value_or(Floats::prepared) == Floats::prepared) return;
    to_bytes_ = normalisation_.floats == Floats::unit ? 255 : 1;
  }
  model.require_normalisation();
  swaps_ = model.preparation.bgr;
}

void InModelOrder::read(std::size_t first, std::span<std::byte> pixels) const {
  images_->read(first, pixels);
  if (swaps_) {
    const std::size_t plane = bytes_per_image() / 3;
    for (auto rest = pixels; rest.size() >= 3 * plane; rest = rest.subspan(3 * plane))
      std::ranges::swap_ranges(rest.first(plane), rest.subspan(2 * plane, plane));
  }
  if (to_bytes_ == 0) return;
  const std::size_t plane = shape().pixels();
  std::span rest(reinterpret_cast<float*>(pixels.data()), pixels.size() / sizeof(float));
  for (std::size_t index = 0; rest.size() >= plane; ++index, rest = rest.subspan(plane)) {
    const std::size_t channel = index % normalisation_.mean.size();
    const float mean = normalisation_.mean[channel];
    const float deviation = normalisation_.deviation[channel];
    for (float& value : rest.first(plane)) value = (value * to_bytes_ - mean) / deviation;
  }
}

}  // namespace cnn
