#include "io/images/packed_images.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/fail.hpp"
#include "core/narrow_float.hpp"

namespace cnn {
namespace {

/// Records that need unpacking are read about so many bytes at a time, which stay in cache.
constexpr std::size_t chunk_bytes = 1 << 18;

template <class Stored, class Pixel>
void unpack_values(const Packing& packing, const std::byte* stored, std::byte* image) {
  const std::size_t pixels = packing.shape.pixels();
  const auto channels = static_cast<std::size_t>(packing.shape.channels);
  const std::size_t channel_step = packing.channels_last ? 1 : pixels;
  const std::size_t pixel_step = packing.channels_last ? channels : 1;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t pixel = 0; pixel < pixels; ++pixel, image += sizeof(Pixel)) {
      Stored value{};
      const std::size_t index = channel * channel_step + pixel * pixel_step;
      std::memcpy(&value, stored + index * sizeof value, sizeof value);
      Pixel converted{};
      if constexpr (std::is_same_v<Stored, std::uint16_t>) {
        converted = from_fp16(value);
      } else {
        converted = static_cast<Pixel>(value);
      }
      std::memcpy(image, &converted, sizeof converted);
    }
  }
}

bool is_unpacked(const Packing& packing) {
  return !packing.channels_last &&
         (packing.value_bytes == 1 || packing.value_bytes == sizeof(float));
}

}  // namespace

std::size_t PackedImages::size() const {
  return (file_.size() - packing_.header_bytes) / packing_.record_bytes();
}

PixelType PackedImages::pixel_type() const {
  return packing_.value_bytes == 1 ? PixelType::uint8 : PixelType::float32;
}

void PackedImages::read(std::size_t first, std::span<std::byte> pixels) const {
  const std::size_t record_bytes = packing_.record_bytes();
  const auto read_records = [&](std::span<std::byte> records) {
    if (packing_.reordered) return read_npy_rows(file_, *packing_.reordered, first, records);
    file_.read(packing_.header_bytes + first * record_bytes, records);
  };
  if (is_unpacked(packing_) && packing_.label_bytes == 0) return read_records(pixels);

  const std::size_t image_bytes = bytes_per_image();
  // Fortran order spreads each image over the whole file, so there one pass serves them all.
  const bool spread = packing_.reordered && packing_.reordered->fortran_order;
  const std::size_t at_once = spread ? size() : chunk_bytes / record_bytes + 1;
  std::vector<std::byte> chunk;
  while (pixels.size() >= image_bytes) {
    const std::size_t count = std::min(pixels.size() / image_bytes, at_once);
    chunk.resize(count * record_bytes);
    read_records(chunk);
    first += count;
    for (std::size_t record = 0; record < count; ++record, pixels = pixels.subspan(image_bytes)) {
      unpack_image(packing_, &chunk[record * record_bytes + packing_.label_bytes], pixels.data());
    }
  }
}

void unpack_image(const Packing& packing, const std::byte* stored, std::byte* image) {
  if (is_unpacked(packing)) {
    std::memcpy(image, stored, packing.shape.size() * packing.value_bytes);
  } else if (packing.value_bytes == sizeof(double)) {
    unpack_values<double, float>(packing, stored, image);
  } else if (packing.value_bytes == sizeof(float)) {
    unpack_values<float, float>(packing, stored, image);
  } else if (packing.value_bytes == sizeof(std::uint16_t)) {
    unpack_values<std::uint16_t, float>(packing, stored, image);
  } else {
    unpack_values<std::uint8_t, std::uint8_t>(packing, stored, image);
  }
}

Packing npy_packing(const InputFile& file, const Shape& shape) {
  const NpyHeader header = read_npy_header(file);
  // Axes of size 1 change nothing in memory, and so grey images may leave theirs out.
  NpyHeader rows = header;
  std::erase(rows.dimensions, 1);
  const auto image_axes = (shape.channels > 1) + (shape.height > 1) + (shape.width > 1);
  if (std::ssize(rows.dimensions) <= image_axes) rows.dimensions.insert(rows.dimensions.begin(), 1);
  const auto holds = [&](std::vector<std::size_t> image) {
    std::erase(image, 1);
    return std::ranges::equal(std::span(rows.dimensions).subspan(1), image);
  };
  const auto channels = static_cast<std::size_t>(shape.channels);
  const auto height = static_cast<std::size_t>(shape.height);
  const auto width = static_cast<std::size_t>(shape.width);
  const bool channels_first = holds({channels, height, width});
  const bool bytes = header.kind == 'u' && header.value_bytes == 1;
  if ((!bytes && header.kind != 'f') || (!channels_first && !holds({height, width, channels}))) {
    fail("{0}: expected uint8 or floats [n, {1}, {2}, {3}] or [n, {2}, {3}, {1}], found {4}",
         file.name(), channels, height, width, header.describe());
  }
  return {
      .shape = shape,
      .value_bytes = header.value_bytes,
      .header_bytes = header.data_offset,
      .channels_last = !channels_first,
      .reordered = header.big_endian || header.fortran_order ? std::optional(rows) : std::nullopt};
}

}  // namespace cnn
