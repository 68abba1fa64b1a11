#include "ops/conv/chain.hpp"

#include "core/arithmetic.hpp"

namespace cnn {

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
    sizes[slot] =
        std::max(sizes[slot], round_up(member.task.output.bytes(), ConstantPool::alignment));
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
