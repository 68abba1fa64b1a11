#include "io/images/raw_images.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "cnn/output_file.hpp"
#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "io/file/foreign_files.hpp"

namespace cnn {
namespace {

constexpr Packing cifar_packing{.shape = cifar_shape, .label_bytes = 1};
constexpr int cifar_classes = 10;
constexpr std::size_t sniffed_bytes = 1 << 18;

Packing float_packing(const Shape& shape) { return {.shape = shape, .value_bytes = sizeof(float)}; }

/// Pixel bytes read as floats have wild exponents. NaN is let through, for the session to report.
bool looks_like_floats(const InputFile& file) {
  const auto head = file.values<float>(0, std::min(file.size(), sniffed_bytes) / sizeof(float));
  const auto wild = std::ranges::count_if(head, [](float value) {
    return value != 0 && std::isfinite(value) && std::abs(std::ilogb(value)) > 32;
  });
  return wild * 10 < std::ssize(head);
}

ImageFormat detect_format(const InputFile& file, const Shape& shape) {
  const bool cifar = looks_like_cifar(file);
  const bool floats = looks_like_floats(file);
  if (cifar != floats) return cifar ? ImageFormat::cifar : ImageFormat::floats;

  const std::size_t float_bytes = float_packing(shape).record_bytes();
  const bool fits_cifar = file.size() % cifar_packing.record_bytes() == 0;
  const bool fits_floats = file.size() % float_bytes == 0;
  if (fits_cifar && !fits_floats) return ImageFormat::cifar;
  if (fits_floats && !fits_cifar && floats) return ImageFormat::floats;
  if (fits_floats) {
    fail(Missing::image_format,
         "{}: its content does not tell whether it holds float32 images or CIFAR-10 records",
         file.name());
  }
  fail(
      "{}: expected a picture, a .npy array, float32 images of {} bytes each or CIFAR-10 records "
      "of {}, found {} bytes of something else",
      file.name(), float_bytes, cifar_packing.record_bytes(), file.size());
}

void write_normalised(OutputFile& file, std::span<const std::byte> pixels, const Shape& shape,
                      const Normalisation& normalisation) {
  std::vector<float> values(pixels.size());
  for (std::size_t at = 0; at < pixels.size(); ++at) {
    const std::size_t channel = at / shape.pixels() % shape.channels;
    const auto byte = static_cast<float>(std::to_integer<int>(pixels[at]));
    values[at] = (byte - normalisation.mean[channel]) / normalisation.deviation[channel];
  }
  file.write_values(values);
}

}  // namespace

bool looks_like_cifar(const InputFile& file) {
  const std::string head = file.head(sniffed_bytes);
  for (std::size_t at = 0; at < head.size(); at += cifar_packing.record_bytes()) {
    if (static_cast<std::uint8_t>(head[at]) >= cifar_classes) return false;
  }
  return head.size() >= cifar_packing.record_bytes();
}

Packing raw_packing(const InputFile& file, const Shape& shape, std::optional<ImageFormat> format) {
  if (file.size() == 0) fail("{}: expected images, found 0 bytes", file.name());
  if (!format) refuse_foreign_images(file);
  const bool cifar = (format ? *format : detect_format(file, shape)) == ImageFormat::cifar;
  const Packing packing = cifar ? cifar_packing : float_packing(shape);
  if (packing.shape != shape) {
    fail("{}: CIFAR-10 images are {}, but the model takes {}", file.name(),
         to_string(packing.shape), to_string(shape));
  }
  const std::size_t record_bytes = packing.record_bytes();
  if (file.size() % record_bytes != 0) {
    fail("{}: expected whole {} of {} bytes each, such as {} bytes, found {}", file.name(),
         cifar ? "CIFAR-10 records" : "float32 images", record_bytes,
         round_up(file.size(), record_bytes), file.size());
  }
  return packing;
}

std::vector<int> read_cifar_labels(const InputFile& file) {
  std::vector<int> labels;
  for (std::size_t at = 0; at < file.size(); at += cifar_packing.record_bytes()) {
    const int label = file.values<std::uint8_t>(at, 1).front();
    if (label >= cifar_classes) {
      fail("{}: record {} has the label {}, which CIFAR-10 does not", file.name(), labels.size(),
           label);
    }
    labels.push_back(label);
  }
  return labels;
}

void write_float_images(const std::filesystem::path& path, const ImageSource& images,
                        const Normalisation& normalisation) {
  constexpr std::size_t chunk_images = 64;
  OutputFile file(path);
  std::vector<std::byte> pixels;
  for (std::size_t first = 0; first < images.size(); first += chunk_images) {
    pixels.resize(std::min(chunk_images, images.size() - first) * images.bytes_per_image());
    images.read(first, pixels);
    if (images.pixel_type() == PixelType::uint8) {
      write_normalised(file, pixels, images.shape(), normalisation);
    } else {
      file.write_values(pixels);
    }
  }
  file.commit();
}

}  // namespace cnn
