#include "engine/plan/memory_plan.hpp"

#include <algorithm>
#include <numeric>

namespace cnn {
namespace {

/// Hands out buffers in the order of the steps, and takes them back after their last readers.
class Placement {
 public:
  Placement(const Plan& plan, MemoryPlan& memory)
      : plan_(plan), memory_(memory), unread_(plan.tensors.size()) {
    memory.buffer_of_tensor.resize(plan.tensors.size(), unplaced);
    for (const Step& step : plan.steps) {
      for (const int tensor : step.inputs) ++unread_[plan.wholes[tensor]];
    }
    for (const int tensor : plan.outputs) ++unread_[tensor];
  }

  /// A buffer that no other tensor uses, and that is not counted.
  void leave_to_caller(int tensor) {
    int& buffer = memory_.buffer_of_tensor[tensor];
    if (buffer != unplaced) return;
    buffer = static_cast<int>(memory_.buffer_bytes.size());
    memory_.buffer_bytes.push_back(0);
    ++unread_[tensor];
  }

  void write(int part) {
    const int tensor = plan_.wholes[part];
    int& buffer = memory_.buffer_of_tensor[tensor];
    if (buffer == unplaced) buffer = take_buffer(plan_.tensors[tensor].bytes());
  }

  void read(int part) {
    const int tensor = plan_.wholes[part];
    if (--unread_[tensor] == 0) idle_.push_back(memory_.buffer_of_tensor[tensor]);
  }

 private:
  static constexpr int unplaced = -1;

  /// The one that grows least, and of those the smallest.
  int take_buffer(std::size_t bytes) {
    std::vector<std::size_t>& sizes = memory_.buffer_bytes;
    if (idle_.empty()) {
      idle_.push_back(static_cast<int>(sizes.size()));
      sizes.push_back(0);
    }
    const int buffer = std::ranges::min(idle_, {}, [&](int candidate) {
      return std::pair(bytes - std::min(bytes, sizes[candidate]), sizes[candidate]);
    });
    std::erase(idle_, buffer);
    sizes[buffer] = std::max(sizes[buffer], bytes);
    return buffer;
  }

  const Plan& plan_;
  MemoryPlan& memory_;
  std::vector<int> unread_;
  std::vector<int> idle_;
};

void place_tensors(const Plan& plan, bool callers_ports, MemoryPlan& memory) {
  Placement placement(plan, memory);
  if (callers_ports) {
    for (const int tensor : plan.inputs) placement.leave_to_caller(tensor);
    for (const int tensor : plan.outputs) placement.leave_to_caller(tensor);
  }
  for (const int tensor : plan.inputs) placement.write(tensor);
  for (const Step& step : plan.steps) {
    placement.write(step.output);
    for (const int tensor : step.inputs) placement.read(tensor);
  }
  for (std::size_t part = 0; part < plan.tensors.size(); ++part) {
    memory.buffer_of_tensor[part] = memory.buffer_of_tensor[plan.wholes[part]];
  }
}

}  // namespace

std::size_t MemoryPlan::working_bytes() const {
  return std::reduce(buffer_bytes.begin(), buffer_bytes.end()) +
         std::reduce(scratch_bytes.begin(), scratch_bytes.end());
}

MemoryPlan plan_memory(const Plan& plan, const std::vector<Recipe>& recipes, bool callers_ports) {
  MemoryPlan memory;
  place_tensors(plan, callers_ports, memory);
  for (const Tensor& tensor : plan.tensors)
    memory.largest_bytes = std::max(memory.largest_bytes, tensor.bytes());
  for (const Recipe& recipe : recipes) {
    std::vector<std::size_t>& scratch = memory.scratch_bytes;
    scratch.resize(std::max(scratch.size(), recipe.scratch_bytes.size()));
    for (std::size_t index = 0; index < recipe.scratch_bytes.size(); ++index) {
      scratch[index] = std::max(scratch[index], recipe.scratch_bytes[index]);
      memory.largest_bytes = std::max(memory.largest_bytes, scratch[index]);
    }
    memory.constant_bytes += recipe.constant_bytes();
    memory.largest_bytes = std::max(memory.largest_bytes, recipe.pooled_bytes());
    for (const Constant& constant : recipe.constants)
      memory.largest_bytes = std::max(memory.largest_bytes, constant.bytes);
  }
  return memory;
}

}  // namespace cnn
