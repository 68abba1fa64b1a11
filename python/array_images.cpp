#include "array_images.hpp"

#include <algorithm>
#include <cstdint>

#include "cnn/error.hpp"

namespace cnn::python {
namespace {

template <class Value>
bool holds(const ImageArray& array) {
  return array.dtype() == nanobind::dtype<Value>();
}

template <class Stored, class Pixel>
void gather(const ImageArray& array, const Shape& shape, std::size_t first,
            std::span<std::byte> bytes) {
  const std::int64_t channel_step = array.stride(1);
  const std::int64_t row_step = array.stride(2);
  const std::int64_t column_step = array.stride(3);
  const bool dense = column_step == 1 && row_step == shape.width;
  auto* pixel = reinterpret_cast<Pixel*>(bytes.data());
  const auto* end = reinterpret_cast<const Pixel*>(bytes.data() + bytes.size());
  for (auto image = static_cast<std::int64_t>(first); pixel < end; ++image) {
    for (int channel = 0; channel < shape.channels; ++channel) {
      const Stored* plane = static_cast<const Stored*>(array.data()) + image * array.stride(0) +
                            channel * channel_step;
      if (dense) {
        pixel = std::copy_n(plane, shape.pixels(), pixel);
        continue;
      }
      for (int y = 0; y < shape.height; ++y) {
        for (int x = 0; x < shape.width; ++x) *pixel++ = plane[y * row_step + x * column_step];
      }
    }
  }
}

}  // namespace

ArrayImages::ArrayImages(ImageArray array) : array_(std::move(array)) {
  if (!holds<std::uint8_t>(array_) && !holds<float>(array_) && !holds<double>(array_)) {
    throw InputError("expected an array of uint8, float32 or float64");
  }
}

Shape ArrayImages::shape() const {
  const auto size = [&](std::size_t axis) { return static_cast<int>(array_.shape(axis)); };
  return {size(1), size(2), size(3)};
}

PixelType ArrayImages::pixel_type() const {
  return holds<std::uint8_t>(array_) ? PixelType::uint8 : PixelType::float32;
}

void ArrayImages::read(std::size_t first, std::span<std::byte> pixels) const {
  if (holds<std::uint8_t>(array_)) {
    gather<std::uint8_t, std::uint8_t>(array_, shape(), first, pixels);
  } else if (holds<float>(array_)) {
    gather<float, float>(array_, shape(), first, pixels);
  } else {
    gather<double, float>(array_, shape(), first, pixels);
  }
}

}  // namespace cnn::python
