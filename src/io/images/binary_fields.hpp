#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string_view>

namespace cnn {

/// As much of that part as there is.
inline std::string_view part_of(std::string_view bytes, std::size_t offset,
                                std::size_t length = std::string_view::npos) {
  return bytes.substr(std::min(offset, bytes.size()), length);
}

/// An unsigned number of up to four bytes, or 0 if it lies past the end.
inline std::size_t number_at(std::string_view bytes, std::size_t offset, std::size_t length,
                             std::endian order) {
  const std::string_view field = part_of(bytes, offset, length);
  if (field.size() < length) return 0;
  std::size_t number = 0;
  for (std::size_t at = 0; at < length; ++at) {
    const char byte = field[order == std::endian::big ? at : length - 1 - at];
    number = number * 256 + static_cast<unsigned char>(byte);
  }
  return number;
}

}  // namespace cnn
