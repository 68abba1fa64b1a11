#include "io/images/packed_images.hpp"

#include <algorithm>
#include <cmath>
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
      if constexpr (std::is_integral_v<Pixel> && !std::is_same_v<Stored, std::byte>) {
        if (value > packing.largest_integer) fail("it has an integer outside the pixels' 0..255");
        converted = static_cast<Pixel>(value);
      } else if constexpr (std::is_same_v<Stored, std::uint16_t>) {
        converted = from_fp16(value);
      } else {
        converted = static_cast<Pixel>(value);
      }
      std::memcpy(image, &converted, sizeof converted);
    }
  }
}

bool is_unpacked(const Packing& packing) {
  return !packing.channels_last && packing.largest_integer == 0 &&
         (packing.value_bytes == 1 || packing.value_bytes == sizeof(float));
}

/// Read as unsigned, a negative one is too large.
void unpack_integers(const Packing& packing, const std::byte* stored, std::byte* image) {
  switch (packing.value_bytes) {
    case 1:
      return unpack_values<std::uint8_t, std::uint8_t>(packing, stored, image);
    case 2:
      return unpack_values<std::uint16_t, std::uint8_t>(packing, stored, image);
    case 4:
      return unpack_values<std::uint32_t, std::uint8_t>(packing, stored, image);
    default:
      return unpack_values<std::uint64_t, std::uint8_t>(packing, stored, image);
  }
}

/// Turns one stored image, without its label, into [channel][y][x] bytes or float32.
void unpack_image(const Packing& packing, const std::byte* stored, std::byte* image) {
  if (is_unpacked(packing)) {
    std::memcpy(image, stored, packing.shape.size() * packing.value_bytes);
  } else if (packing.largest_integer != 0) {
    unpack_integers(packing, stored, image);
  } else if (packing.value_bytes == sizeof(double)) {
    unpack_values<double, float>(packing, stored, image);
  } else if (packing.value_bytes == sizeof(float)) {
    unpack_values<float, float>(packing, stored, image);
  } else if (packing.value_bytes == sizeof(std::uint16_t)) {
    unpack_values<std::uint16_t, float>(packing, stored, image);
  } else {
    unpack_values<std::byte, std::uint8_t>(packing, stored, image);
  }
}

/// Whether flat rows hold whole pixels, one after another, and not planes as CIFAR's do. Read the
/// wrong way, a picture's neighbouring values lie far apart in it, and differ several times as
/// much.
bool are_interleaved(const InputFile& file, const NpyHeader& rows, const Shape& shape) {
  const std::size_t sampled = std::min(rows.rows(), (1 << 18) / shape.size() + 1);
  const std::vector<float> values = read_npy_numbers<float>(file, rows, sampled);
  const auto roughness = [&](std::size_t across) {
    const std::size_t down = across * shape.width;
    double sum = 0;
    for (std::size_t at = down; at < values.size(); ++at)
      sum += std::abs(values[at] - values[at - across]) + std::abs(values[at] - values[at - down]);
    return sum / static_cast<double>(values.size() - down);
  };
  return shape.channels > 1 && shape.height > 1 && roughness(shape.channels) < 0.8 * roughness(1);
}

}  // namespace

std::size_t PackedImages::size() const {
  return (file_.size() - packing_.header_bytes) / packing_.record_bytes();
}

PixelType PackedImages::pixel_type() const {
  return packing_.value_bytes == 1 || packing_.largest_integer != 0 ? PixelType::uint8
                                                                    : PixelType::float32;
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
    for (std::size_t record = 0; record < count; ++record, ++first) {
      try {
        unpack_image(packing_, &chunk[record * record_bytes + packing_.label_bytes], pixels.data());
      } catch (const InputError& error) {
        fail("{}: image {}: {}", file_.name(), first, error.what());
      }
      pixels = pixels.subspan(image_bytes);
    }
  }
}

Packing array_packing(const InputFile& file, const NpyHeader& header, const Shape& shape) {
  // Axes of size 1 change nothing in memory, and so grey images may leave theirs out.
  NpyHeader rows = header;
  std::erase(rows.dimensions, 1);
  const bool flat = !rows.dimensions.empty() && rows.dimensions.size() <= 2 &&
                    rows.dimensions.back() == shape.size();
  const auto image_axes = flat ? 1 : (shape.channels > 1) + (shape.height > 1) + (shape.width > 1);
  if (std::ssize(rows.dimensions) <= image_axes) rows.dimensions.insert(rows.dimensions.begin(), 1);
  const auto holds = [&](std::vector<std::size_t> image) {
    std::erase(image, 1);
    return std::ranges::equal(std::span(rows.dimensions).subspan(1), image);
  };
  const auto channels = static_cast<std::size_t>(shape.channels);
  const auto height = static_cast<std::size_t>(shape.height);
  const auto width = static_cast<std::size_t>(shape.width);
  const bool channels_first = flat ? rows.rows() == 0 || !are_interleaved(file, rows, shape)
                                   : holds({channels, height, width});
  if (header.kind == 'b' || (!flat && !channels_first && !holds({height, width, channels}))) {
    fail("{0}: expected numbers [n, {1}, {2}, {3}], [n, {2}, {3}, {1}] or [n, {4}], found {5}",
         file.name(), channels, height, width, shape.size(), header.describe());
  }
  unsigned largest = header.kind == 'f' ? 0 : 255;
  if (header.value_bytes == 1) largest = header.kind == 'i' ? 127 : 0;
  return {
      .shape = shape,
      .value_bytes = header.value_bytes,
      .header_bytes = header.data_offset,
      .channels_last = !channels_first,
      .reordered = header.big_endian || header.fortran_order ? std::optional(rows) : std::nullopt,
      .largest_integer = largest};
}

}  // namespace cnn
