#include "io/images/bmp.hpp"

#include <cstdint>
#include <cstring>

#include "core/fail.hpp"
#include "io/images/binary_fields.hpp"
#include "io/images/picture_decoder.hpp"

namespace cnn {

std::string with_plain_bmp_layout(std::string encoded) {
  constexpr std::size_t pixels_field = 10;
  constexpr std::size_t header_field = 14;
  constexpr std::size_t bit_fields = 3;
  if (!encoded.starts_with("BM") || encoded.size() < 26) return encoded;
  const auto field = [&](std::size_t offset, std::size_t length) {
    return number_at(encoded, offset, length, std::endian::little);
  };
  const auto set_field = [&](std::size_t offset, std::size_t value) {
    const auto narrow = static_cast<std::uint32_t>(value);
    std::memcpy(&encoded[offset], &narrow, sizeof narrow);
  };
  std::size_t header_bytes = field(header_field, 4);
  if (header_bytes > 124) return encoded;
  const bool from_os2 = header_bytes == 12;
  const std::size_t depth = field(from_os2 ? 24 : 28, 2);
  const std::size_t compression = from_os2 ? 0 : field(30, 4);
  if (compression != 0 && compression != bit_fields)
    fail("it is a compressed BMP picture, which is not read; convert it to PNG");

  // stb would look for the masks of these headers after them, and not in them.
  if (compression == bit_fields && (header_bytes == 52 || header_bytes == 56)) {
    header_bytes = 40;
    set_field(header_field, header_bytes);
  }
  const std::size_t mask_bytes = compression == bit_fields && header_bytes == 40 ? 12 : 0;
  const std::size_t palette_start = header_field + header_bytes + mask_bytes;
  const std::size_t pixels_start = field(pixels_field, 4);
  if (pixels_start > encoded.size()) fail_as_truncated(encoded.size());
  if (pixels_start < palette_start + (depth <= 8 ? 3 : 0)) fail("its BMP header is corrupt");

  std::string palette = encoded.substr(palette_start, pixels_start - palette_start);
  const std::size_t colours = depth <= 8 ? std::size_t{1} << depth : 0;
  // stb overlooks the last four colours of OS/2's palettes.
  const std::size_t spare = from_os2 && colours > 0 ? 4 : 0;
  palette.resize((colours + spare) * (from_os2 ? 3 : 4));
  encoded.replace(palette_start, pixels_start - palette_start, palette);
  set_field(pixels_field, palette_start + palette.size());
  return encoded;
}

}  // namespace cnn
