#include "io/images/ppm.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "core/fail.hpp"

namespace cnn {

std::string with_8_bit_samples(std::string encoded) {
  if (!encoded.starts_with("P5") && !encoded.starts_with("P6")) return encoded;
  constexpr std::size_t header_room = 1 << 16;
  std::istringstream header(encoded.substr(0, header_room));
  header.ignore(2);
  std::array<int, 3> fields{};
  for (int& field : fields) {
    std::string comment;
    while ((header >> std::ws).peek() == '#') std::getline(header, comment);
    header >> field;
  }
  header.ignore();
  const auto [width, height, maximum] = fields;
  if (!header.good() || maximum < 1 || maximum > 0xFFFF) fail("its PPM header is corrupt");
  if (maximum == 255) return encoded;

  std::string scaled = fmt::format("{} {} {} 255\n", encoded.substr(0, 2), width, height);
  const std::size_t sample_bytes = maximum > 255 ? 2 : 1;
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(encoded[at]); };
  for (std::size_t at = header.tellg(); at + sample_bytes <= encoded.size(); at += sample_bytes) {
    const int sample = sample_bytes == 2 ? byte(at) * 256 + byte(at + 1) : byte(at);
    scaled += static_cast<char>((std::min(sample, maximum) * 255 + maximum / 2) / maximum);
  }
  return scaled;
}

}  // namespace cnn
