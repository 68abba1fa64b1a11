#include "io/images/exif.hpp"

#include <zlib.h>

#include <cctype>
#include <string>

#include "core/fail.hpp"
#include "io/images/binary_fields.hpp"

namespace cnn {
namespace {

constexpr std::string_view exif_prefix("Exif\0\0", 6);

/// EXIF data are a TIFF file, whose first directory has entries of a tag, a type, a count and a
/// value.
std::size_t number_in_exif(std::string_view tiff) {
  constexpr std::size_t orientation_tag = 0x112;
  constexpr std::size_t long_type = 4;
  while (tiff.starts_with(exif_prefix)) tiff.remove_prefix(exif_prefix.size());
  if (!tiff.starts_with("II") && !tiff.starts_with("MM")) return 0;
  const std::endian order = tiff.starts_with("II") ? std::endian::little : std::endian::big;
  const std::string_view directory = part_of(tiff, number_at(tiff, 4, 4, order));
  const std::size_t entries = number_at(directory, 0, 2, order);
  for (std::size_t index = 0; index < entries && 12 * index < directory.size(); ++index) {
    const std::string_view entry = part_of(directory, 2 + 12 * index, 12);
    if (number_at(entry, 0, 2, order) == orientation_tag)
      return number_at(entry, 8, number_at(entry, 2, 2, order) == long_type ? 4 : 2, order);
  }
  return 0;
}

/// As an attribute or as an element.
std::size_t number_in_xmp(std::string_view xml) {
  for (const std::string_view before : {"tiff:Orientation=\"", "tiff:Orientation>"}) {
    const std::string_view digit = part_of(part_of(xml, xml.find(before)), before.size(), 1);
    if (digit >= "1" && digit <= "8") return digit.front() - '0';
  }
  return 0;
}

/// The first number that each kind of data gives.
struct StatedOrientation {
  std::size_t by_exif = 0;
  std::size_t by_xmp = 0;

  void add_exif(std::string_view tiff) {
    if (by_exif == 0) by_exif = number_in_exif(tiff);
  }
  void add_xmp(std::string_view xml) {
    if (by_xmp == 0) by_xmp = number_in_xmp(xml);
  }
  [[nodiscard]] Orientation result() const {
    return Orientation::numbered(by_exif != 0 ? by_exif : by_xmp);
  }
};

/// Removes and returns what comes before the first `end`.
std::string_view take_field(std::string_view& rest, char end) {
  const std::string_view field = rest.substr(0, rest.find(end));
  rest = part_of(rest, field.size() + 1);
  return field;
}

/// What follows the keyword of a tEXt, zTXt or iTXt chunk. Unpacking spends `allowance`.
std::string png_text(std::string_view chunk, std::string_view rest, std::size_t& allowance) {
  const bool packed = chunk == "zTXt" || (chunk == "iTXt" && rest.starts_with('\1'));
  if (chunk == "zTXt") rest = part_of(rest, 1);
  if (chunk == "iTXt") {
    rest = part_of(rest, 2);
    take_field(rest, '\0');  // The language,
    take_field(rest, '\0');  // and the keyword in it.
  }
  if (!packed) return std::string(rest);
  constexpr std::size_t deflates_best_ratio = 1032;
  std::string text(std::min(allowance, rest.size() * deflates_best_ratio), '\0');
  auto length = static_cast<uLongf>(text.size());
  // An orientation comes early, so a text that is cut short still serves.
  uncompress(reinterpret_cast<Bytef*>(text.data()), &length,
             reinterpret_cast<const Bytef*>(rest.data()), static_cast<uLong>(rest.size()));
  text.resize(std::min<std::size_t>(length, text.size()));
  allowance -= text.size();
  return text;
}

/// ImageMagick's form: an empty line, a name, a length, and then lines of hexadecimal digits.
std::string bytes_of_raw_profile(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (int line = 0; line < 3; ++line) take_field(text, '\n');
  std::string bytes;
  bool high = true;
  for (const unsigned char letter : text) {
    const std::size_t digit = digits.find(static_cast<char>(std::tolower(letter)));
    if (digit == std::string_view::npos) continue;
    if (high) bytes += '\0';
    bytes.back() = static_cast<char>(bytes.back() * 16 + digit);
    high = !high;
  }
  return bytes;
}

/// `chunk` runs from its name to the end of its checksum, unless the file ends first.
void check_png_sum(std::string_view chunk, std::size_t length) {
  const std::string_view summed = part_of(chunk, 0, 4 + length);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(summed.data()), summed.size()) !=
      number_at(chunk, 4 + length, 4, std::endian::big)) {
    fail("the picture is corrupt: its {} chunk fails its checksum", chunk.substr(0, 4));
  }
}

}  // namespace

Orientation Orientation::numbered(std::size_t number) {
  if (number > 8) return {};
  return {.transposed = number >= 5,
          .mirrored_across = number == 2 || number == 3 || number == 6 || number == 7,
          .mirrored_down = number == 3 || number == 4 || number == 7 || number == 8};
}

Orientation orientation_of_jpeg(std::string_view file) {
  constexpr std::size_t start_of_scan = 0xDA;
  constexpr std::size_t app1 = 0xE1;
  StatedOrientation stated;
  for (std::string_view rest = file; !(rest = part_of(rest, rest.find('\xFF'))).empty();) {
    const std::size_t marker = number_at(rest, 1, 1, std::endian::big);
    if (marker == start_of_scan) break;
    // Stray bytes, padding, and the markers from 0xD0 to 0xD9 have no length.
    const bool bare = marker < 0xC0 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD9);
    const std::size_t length = bare ? 0 : number_at(rest, 2, 2, std::endian::big);
    const std::string_view body = part_of(part_of(rest, 2, length), 2);
    if (marker == app1 && body.starts_with(exif_prefix)) stated.add_exif(body);
    if (marker == app1 && body.starts_with("http://ns.adobe.com/xap/1.0/")) stated.add_xmp(body);
    rest = part_of(rest, bare ? 1 : 2 + length);
  }
  return stated.result();
}

/// A chunk is its length, its name, its body and a checksum.
Orientation orientation_of_png(std::string_view file) {
  std::size_t allowance = 1 << 20;
  StatedOrientation stated;
  for (std::string_view rest = part_of(file, 8); !rest.empty() && part_of(rest, 4, 4) != "IEND";) {
    const std::size_t length = number_at(rest, 0, 4, std::endian::big);
    const std::string_view chunk = part_of(rest, 4);
    const std::string_view name = part_of(chunk, 0, 4);
    std::string_view body = part_of(chunk, 4, length);
    rest = part_of(rest, 12 + length);
    const bool is_text = name == "tEXt" || name == "zTXt" || name == "iTXt";
    const std::string_view keyword = is_text ? take_field(body, '\0') : "";
    const bool is_profile =
        keyword == "Raw profile type exif" || keyword == "Raw profile type APP1";
    const bool is_xmp = keyword == "XML:com.adobe.xmp";
    if (name != "eXIf" && keyword != "exif" && !is_profile && !is_xmp) continue;
    check_png_sum(chunk, length);
    const std::string text = png_text(name, body, allowance);
    if (is_xmp) {
      stated.add_xmp(text);
    } else {
      stated.add_exif(is_profile ? bytes_of_raw_profile(text) : text);
    }
  }
  return stated.result();
}

/// A chunk is its name, its length and its body, padded to an even length.
Orientation orientation_of_webp(std::string_view file) {
  StatedOrientation stated;
  for (std::string_view rest = part_of(file, 12); !rest.empty();) {
    const std::size_t length = number_at(rest, 4, 4, std::endian::little);
    if (rest.starts_with("EXIF")) stated.add_exif(part_of(rest, 8, length));
    if (rest.starts_with("XMP ")) stated.add_xmp(part_of(rest, 8, length));
    rest = part_of(rest, 8 + length + length % 2);
  }
  return stated.result();
}

}  // namespace cnn
