#pragma once

#include <vector>

#include "ops/conv/cpu/routine.hpp"

// Recipes for the kernel that runs a CPU's routines. Mirrors cl/conv/cpu/links.cl.
namespace cnn {

/// The kernel's inputs, and the links of a block.
inline constexpr std::size_t most_link_inputs = 4;
inline constexpr std::size_t longest_cpu_block = 6;

/// The rows of its input that a layer's output row y reads: `reach` from y * stride - pad on.
struct RowWindow {
  explicit RowWindow(const Task& task);

  int stride = 1;
  int reach = 1;
  int pad = 0;
};

/// How a block's jobs cut its output.
struct Bands {
  int rows = 0;  ///< Of one image, in a job.
  int step = 0;  ///< Rows that go through all the links at a time.

  /// For each member but the last, the rows of its output that are needed at one time.
  [[nodiscard]] std::vector<int> live_rows(const Task& block) const;
};

Recipe recipe_of_layer(const Task& task, Routine routine);
/// For a group whose members all have routines: a block if `bands` has rows, and else a chain.
Recipe recipe_of_group(const Task& group, Bands bands = {});

}  // namespace cnn
