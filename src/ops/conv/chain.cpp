#include "ops/conv/chain.hpp"

namespace cnn {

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
