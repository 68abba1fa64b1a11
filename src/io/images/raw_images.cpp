#include "io/images/raw_images.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "cnn/output_file.hpp"
#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "io/file/foreign_files.hpp"

namespace cnn {
namespace {

constexpr std::size_t sniffed_bytes = 1 << 18;

struct CifarSet {
  std::string_view name;
  std::size_t label_bytes = 1;
  std::array<std::size_t, 2> classes;  ///< For each label byte.

  [[nodiscard]] Packing packing() const {
    return {.shape = cifar_shape, .label_bytes = label_bytes};
  }
  [[nodiscard]] std::size_t record_bytes() const { return packing().record_bytes(); }
  [[nodiscard]] bool fits(const InputFile& file) const { return file.size() % record_bytes() == 0; }

  [[nodiscard]] bool labels_start(const InputFile& file) const {
    const std::string head = file.head(sniffed_bytes);
    for (std::size_t record = 0; record < head.size(); record += record_bytes()) {
      for (std::size_t at = 0; at < label_bytes && record + at < head.size(); ++at) {
        if (static_cast<std::uint8_t>(head[record + at]) >= classes.at(at)) return false;
      }
    }
    return head.size() >= record_bytes();
  }
};

constexpr CifarSet cifar_10{"CIFAR-10", 1, {10}};
constexpr CifarSet cifar_100{"CIFAR-100", 2, {20, 100}};

/// Size and content count alike, and CIFAR-10 wins a tie.
const CifarSet& likelier_set(const InputFile& file) {
  const auto signs = [&](const CifarSet& set) { return set.fits(file) + set.labels_start(file); };
  return signs(cifar_100) > signs(cifar_10) ? cifar_100 : cifar_10;
}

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
  const bool fits_cifar = likelier_set(file).fits(file);
  const bool fits_floats = file.size() % float_bytes == 0;
  if (fits_cifar && !fits_floats) return ImageFormat::cifar;
  if (fits_floats && !fits_cifar && floats) return ImageFormat::floats;
  if (fits_floats) {
    fail(Missing::image_format,
         "{}: its content does not tell whether it holds float32 images or CIFAR records",
         file.name());
  }
  fail(
      "{}: expected a picture, an array, float32 images of {} bytes each or CIFAR records "
      "of {} or {}, found {} bytes of something else",
      file.name(), float_bytes, cifar_10.record_bytes(), cifar_100.record_bytes(), file.size());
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
  // Round floats such as 0.5 pass for CIFAR-100's wider range of labels, so its size must fit too.
  return cifar_10.labels_start(file) || (cifar_100.labels_start(file) && cifar_100.fits(file));
}

Packing raw_packing(const InputFile& file, const Shape& shape, std::optional<ImageFormat> format) {
  if (file.size() == 0) fail("{}: expected images, found 0 bytes", file.name());
  if (!format) refuse_foreign_images(file);
  const bool cifar = (format ? *format : detect_format(file, shape)) == ImageFormat::cifar;
  const CifarSet& set = likelier_set(file);
  Packing packing = cifar ? set.packing() : float_packing(shape);
  if (packing.shape != shape) {
    fail("{}: {} images are {}, but the model takes {}", file.name(), set.name,
         to_string(packing.shape), to_string(shape));
  }
  const std::size_t record_bytes = packing.record_bytes();
  if (file.size() % record_bytes != 0) {
    fail("{}: expected whole {} of {} bytes each, such as {} bytes, found {}", file.name(),
         cifar ? fmt::format("{} records", set.name) : "float32 images", record_bytes,
         round_up(file.size(), record_bytes), file.size());
  }
  return packing;
}

LabelReadings read_cifar_labels(const InputFile& file, const Packing& packing,
                                std::size_t classes) {
  const bool two_labels = packing.label_bytes == cifar_100.label_bytes;
  const CifarSet& set = two_labels ? cifar_100 : cifar_10;
  const std::size_t byte = two_labels && classes != set.classes[0] ? 1 : 0;
  LabelReadings found{.how = "the labels of CIFAR-10 records", .classes_by = ClassesBy::number};
  if (classes > set.classes.at(byte)) {
    found.doubt =
        fmt::format("they have {} classes, but the model has {}", set.classes.at(byte), classes);
  }
  if (two_labels) {
    found.how = byte == 0 ? "the coarse labels of CIFAR-100 records"
                          : "the fine labels of CIFAR-100 records";
  }
  for (std::size_t at = byte; at < file.size(); at += set.record_bytes()) {
    const std::uint8_t label = file.values<std::uint8_t>(at, 1).front();
    if (label >= set.classes.at(byte)) {
      fail("{}: record {} has the label {}, which {} does not", file.name(), found.labels.size(),
           label, set.name);
    }
    found.labels.push_back(label < classes ? label : -1);
  }
  return found;
}

void require_all_read(const ImageSource& images) {
  if (const auto unread = images.unread(); !unread.empty()) fail("{}", unread.front().error);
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
  require_all_read(images);
  file.commit();
}

}  // namespace cnn
