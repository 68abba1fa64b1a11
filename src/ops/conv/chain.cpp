#include "ops/conv/chain.hpp"

#include "core/arithmetic.hpp"
#include "core/parallel.hpp"

namespace cnn {
namespace {

constexpr std::size_t place_alignment = 256;

}  // namespace

std::size_t ConstantPool::add(Constant constant) {
  const std::size_t offset = bytes_;
  bytes_ += round_up(constant.bytes, place_alignment);
  if (constant.bytes > 0) members_.emplace_back(offset, std::move(constant));
  return offset;
}

Constant ConstantPool::joined() const {
  return {bytes_, [members = members_](std::span<std::byte> data) {
            parallel_for(members.size(), [&](std::size_t index) {
              const auto& [offset, member] = members[index];
              const std::span place = data.subspan(offset, round_up(member.bytes, place_alignment));
              member.fill(place.first(member.bytes));
              std::ranges::fill(place.subspan(member.bytes), std::byte{});
            });
          }};
}

InnerTensors::InnerTensors(const Task& group) {
  const auto inputs = static_cast<int>(group.inputs.size());
  std::vector<std::size_t> slots;  // For each member.
  std::vector<int> unread;         // For each slot, as are the sizes.
  std::vector<std::size_t> sizes;
  for (const Member& member : std::span(group.members).first(group.members.size() - 1)) {
    const auto slot = static_cast<std::size_t>(std::ranges::find(unread, 0) - unread.begin());
    unread.resize(std::max(unread.size(), slot + 1));
    sizes.resize(unread.size());
    unread[slot] = member.task.readers;
    sizes[slot] = std::max(sizes[slot], round_up(member.task.output.bytes(), place_alignment));
    slots.push_back(slot);
    for (const int source : member.sources) {
      if (source >= inputs) --unread[slots[source - inputs]];
    }
  }
  std::vector<std::size_t> starts;
  starts.reserve(sizes.size());
  for (const std::size_t size : sizes) starts.push_back(std::exchange(bytes, bytes + size));
  for (const std::size_t slot : slots) offsets.push_back(starts[slot]);
}

std::vector<Layout> Chain::reads(const Task& task, int input) const {
  for (const auto& [layer, choice, sources] : task.members) {
    const auto own = std::ranges::find(sources, input) - sources.begin();
    if (own < std::ssize(sources)) return choice.algorithm->reads(layer, static_cast<int>(own));
  }
  return {};
}

std::vector<Layout> Chain::writes(const Task& task) const {
  const Member& last = task.members.back();
  return last.choice.algorithm->writes(last.task);
}

}  // namespace cnn
