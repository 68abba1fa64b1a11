#include "io/images/exif.hpp"

#include "io/images/binary_fields.hpp"
#include "io/images/picture_format.hpp"

namespace cnn {
namespace {

constexpr std::string_view exif_prefix("Exif\0\0", 6);

std::string_view exif_of_jpeg(std::string_view rest) {
  constexpr std::size_t start_of_scan = 0xDA;
  constexpr std::size_t app1 = 0xE1;
  while (!(rest = part_of(rest, rest.find('\xFF'))).empty()) {
    const std::size_t marker = number_at(rest, 1, 1, std::endian::big);
    if (marker == start_of_scan) break;
    // Stray bytes, padding, and the markers from 0xD0 to 0xD9 have no length.
    const bool bare = marker < 0xC0 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD9);
    const std::size_t length = bare ? 0 : number_at(rest, 2, 2, std::endian::big);
    const std::string_view body = part_of(part_of(rest, 2, length), 2);
    if (marker == app1 && body.starts_with(exif_prefix)) return body;
    rest = part_of(rest, bare ? 1 : 2 + length);
  }
  return {};
}

/// A chunk is its length, its name, its body and a checksum.
std::string_view exif_of_png(std::string_view file) {
  for (std::string_view rest = part_of(file, 8); !rest.empty();) {
    const std::size_t length = number_at(rest, 0, 4, std::endian::big);
    if (part_of(rest, 4, 4) == "eXIf") return part_of(rest, 8, length);
    rest = part_of(rest, 12 + length);
  }
  return {};
}

/// A chunk is its name, its length and its body, padded to an even length.
std::string_view exif_of_webp(std::string_view file) {
  for (std::string_view rest = part_of(file, 12); !rest.empty();) {
    const std::size_t length = number_at(rest, 4, 4, std::endian::little);
    if (rest.starts_with("EXIF")) return part_of(rest, 8, length);
    rest = part_of(rest, 8 + length + length % 2);
  }
  return {};
}

/// EXIF data are a TIFF file, whose first directory has entries of a tag, a type, a count and a
/// value.
std::size_t orientation_number(std::string_view tiff) {
  constexpr std::size_t orientation_tag = 0x112;
  constexpr std::size_t long_type = 4;
  while (tiff.starts_with(exif_prefix)) tiff.remove_prefix(exif_prefix.size());
  if (!tiff.starts_with("II") && !tiff.starts_with("MM")) return 0;
  const std::endian order = tiff.starts_with("II") ? std::endian::little : std::endian::big;
  const std::string_view directory = part_of(tiff, number_at(tiff, 4, 4, order));
  const std::size_t entries = number_at(directory, 0, 2, order);
  for (std::size_t index = 0; index < entries; ++index) {
    const std::string_view entry = part_of(directory, 2 + 12 * index, 12);
    if (number_at(entry, 0, 2, order) == orientation_tag)
      return number_at(entry, 8, number_at(entry, 2, 2, order) == long_type ? 4 : 2, order);
  }
  return 0;
}

}  // namespace

Orientation orientation_of(std::string_view encoded) {
  const std::string_view format = picture_format(encoded);
  std::string_view exif;
  if (format == "JPEG") exif = exif_of_jpeg(encoded);
  if (format == "PNG") exif = exif_of_png(encoded);
  if (format == "WebP") exif = exif_of_webp(encoded);
  const std::size_t number = orientation_number(exif);
  if (number > 8) return {};
  return {.transposed = number >= 5,
          .mirrored_across = number == 2 || number == 3 || number == 6 || number == 7,
          .mirrored_down = number == 3 || number == 4 || number == 7 || number == 8};
}

}  // namespace cnn
