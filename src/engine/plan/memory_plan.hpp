#pragma once

#include <cstddef>
#include <vector>

#include "engine/plan/plan.hpp"

namespace cnn {

/// The buffers that a plan needs. Tensors that are never alive together share one.
struct MemoryPlan {
  std::vector<std::size_t> buffer_bytes;
  std::vector<int> buffer_of_tensor;
  std::vector<std::size_t> scratch_bytes;  ///< Shared by all steps.
  std::size_t constant_bytes = 0;
  std::size_t largest_bytes = 0;  ///< Of any buffer, constants included.

  /// Tensors and scratch: what grows with the batch.
  [[nodiscard]] std::size_t working_bytes() const;
};

/// Takes one recipe for each step. With `callers_ports`, the inputs and outputs get buffers of no
/// size, in whose place the caller binds its own.
MemoryPlan plan_memory(const Plan& plan, const std::vector<Recipe>& recipes,
                       bool callers_ports = false);

}  // namespace cnn
