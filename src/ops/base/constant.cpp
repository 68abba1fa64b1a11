#include "ops/base/constant.hpp"

#include <fmt/format.h>

#include "core/arithmetic.hpp"
#include "core/parallel.hpp"

namespace cnn {

Constant filled_with(std::size_t bytes, int byte) {
  return {
      bytes,
      [byte](std::span<std::byte> data) { std::ranges::fill(data, static_cast<std::byte>(byte)); },
      {fmt::format("{} bytes of {}", bytes, byte)}};
}

Constant counters(std::size_t bytes) {
  Constant zeros = filled_with(bytes, 0);
  zeros.key.packing += " to count in";
  zeros.is_written = true;
  return zeros;
}

std::size_t ConstantPool::add(Constant constant) {
  const std::size_t offset = bytes_;
  bytes_ += round_up(constant.bytes, alignment);
  if (constant.bytes > 0) members_.emplace_back(offset, std::move(constant));
  return offset;
}

Constant ConstantPool::joined() const {
  constexpr std::size_t bytes_worth_threads = 1 << 20;
  const auto fill = [members = members_](std::span<std::byte> data) {
    const auto fill_member = [&](std::size_t index) {
      const auto& [offset, member] = members[index];
      const std::span place = data.subspan(offset, round_up(member.bytes, alignment));
      member.fill(place.first(member.bytes));
      std::ranges::fill(place.subspan(member.bytes), std::byte{});
    };
    if (data.size() > bytes_worth_threads) return parallel_for(members.size(), fill_member);
    for (std::size_t index = 0; index < members.size(); ++index) fill_member(index);
  };
  ConstantKey key;
  for (const auto& [offset, member] : members_) {
    if (member.key.packing.empty()) return {bytes_, fill};
    key.packing += member.key.packing + "; ";
    key.sources.insert(key.sources.end(), member.key.sources.begin(), member.key.sources.end());
  }
  return {bytes_, fill, std::move(key)};
}

}  // namespace cnn
