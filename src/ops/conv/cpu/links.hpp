#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ops/conv/cpu/routine.hpp"

// Recipes for the kernel that runs a CPU's routines. Mirrors cl/conv/cpu/links.cl.
namespace cnn {

/// The kernel's inputs, its links, and those of a block.
inline constexpr std::size_t most_link_inputs = 4;
inline constexpr std::size_t most_cpu_links = 64;
inline constexpr std::size_t longest_cpu_block = 6;

inline constexpr std::size_t page_bytes =
    4096;  ///< Prefetchers stay within one, so cores share none.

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
  [[nodiscard]] std::vector<int> live_rows(std::span<const Member> block) const;
};

/// Consecutive members of a group that wait for no other core: one alone, or a block.
struct LinkStage {
  std::size_t members = 1;
  Bands bands;  ///< Only a block has rows.
};

Recipe recipe_of_layer(const Task& task, Routine routine);
/// For a group whose members have routines, or are joins that need none.
Recipe recipe_of_group(const Task& group, std::span<const LinkStage> stages);

/// The stage of a block that would form where `layers` start; empty if none would.
std::optional<LinkStage> block_at(std::span<const Member> layers);

}  // namespace cnn
