#include "ops/conv/gpu/lane_bits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cnn {

int LaneBits::at(int lane, int element) const {
  const int both = element << e0 | lane;
  int number = 0;
  for (int place = 0; const Bit bit : bits_) number |= (both >> bit & 1) << place++;
  return number;
}

std::pair<int, int> LaneBits::holder_of(int number) const {
  int both = 0;
  for (int place = 0; const Bit bit : bits_) both |= (number >> place++ & 1) << bit;
  return {both % (1 << e0), both >> e0};
}

LaneBits LaneBits::of_lanes() const {
  LaneBits kept = *this;
  std::erase_if(kept.bits_, [](Bit bit) { return bit >= e0; });
  return kept;
}

LaneBits LaneBits::of_elements() const {
  LaneBits kept = *this;
  std::erase_if(kept.bits_, [](Bit bit) { return bit < e0; });
  return kept;
}

LaneBits LaneBits::then(const LaneBits& higher) const {
  LaneBits both = *this;
  for (const Bit bit : higher.bits_) both.bits_.push_back(bit);
  return both;
}

LaneBits LaneBits::sorted() const {
  LaneBits ordered = *this;
  std::ranges::sort(ordered.bits_);
  return ordered;
}

std::string LaneBits::code() const {
  std::string text = "(0";
  for (int place = 0; const Bit bit : bits_) {
    text += fmt::format(" + (({}) >> {} & 1) * {}", bit < e0 ? "lane" : "element", bit % e0,
                        1 << place++);
  }
  return text + ")";
}

std::string LaneBits::element_code(std::string_view name) const {
  std::string text = "(0";
  for (int place = 0; const Bit bit : bits_)
    text += fmt::format(" + (({}) >> {} & 1) * {}", name, place++, 1 << (bit - e0));
  return text + ")";
}

}  // namespace cnn
