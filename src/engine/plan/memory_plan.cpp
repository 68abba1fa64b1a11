#include "engine/plan/memory_plan.hpp"

#include <algorithm>
#include <numeric>

namespace cnn {
namespace {

void place_tensors(const Plan& plan, MemoryPlan& memory) {
  std::vector<const Step*> last_reader(plan.tensors.size());
  for (const Step& step : plan.steps) {
    for (const int tensor : step.inputs) last_reader[tensor] = &step;
  }

  std::vector<std::size_t>& sizes = memory.buffer_bytes;
  std::vector<int> idle;
  const auto place = [&](int tensor) {
    const std::size_t bytes = plan.tensors[tensor].bytes();
    if (idle.empty()) {
      idle.push_back(static_cast<int>(sizes.size()));
      sizes.push_back(0);
    }
    // The buffer that grows least, and of those the smallest.
    const int buffer = std::ranges::min(idle, {}, [&](int candidate) {
      return std::pair(bytes - std::min(bytes, sizes[candidate]), sizes[candidate]);
    });
    std::erase(idle, buffer);
    sizes[buffer] = std::max(sizes[buffer], bytes);
    memory.buffer_of_tensor[tensor] = buffer;
  };

  memory.buffer_of_tensor.resize(plan.tensors.size());
  place(0);
  for (const Step& step : plan.steps) {
    place(step.output);
    for (const int tensor : step.inputs) {
      if (last_reader[tensor] != &step) continue;
      idle.push_back(memory.buffer_of_tensor[tensor]);
      last_reader[tensor] = nullptr;
    }
  }
}

}  // namespace

std::size_t MemoryPlan::working_bytes() const {
  return std::reduce(buffer_bytes.begin(), buffer_bytes.end()) +
         std::reduce(scratch_bytes.begin(), scratch_bytes.end());
}

MemoryPlan plan_memory(const Plan& plan, const std::vector<Recipe>& recipes) {
  MemoryPlan memory;
  place_tensors(plan, memory);
  memory.largest_bytes = std::ranges::max(memory.buffer_bytes);
  for (const Recipe& recipe : recipes) {
    std::vector<std::size_t>& scratch = memory.scratch_bytes;
    scratch.resize(std::max(scratch.size(), recipe.scratch_bytes.size()));
    for (std::size_t index = 0; index < recipe.scratch_bytes.size(); ++index) {
      scratch[index] = std::max(scratch[index], recipe.scratch_bytes[index]);
      memory.largest_bytes = std::max(memory.largest_bytes, scratch[index]);
    }
    for (const Constant& constant : recipe.constants) {
      memory.constant_bytes += constant.bytes;
      memory.largest_bytes = std::max(memory.largest_bytes, constant.bytes);
    }
  }
  return memory;
}

}  // namespace cnn
