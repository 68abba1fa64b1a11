#pragma once

#include <cstddef>
#include <vector>

#include "ops/base/algorithm.hpp"

// What the algorithms share that run each member of a group with its own algorithm's code.
namespace cnn {

/// The members' outputs but the last, in one buffer. A place serves again once its tensor is read.
struct InnerTensors {
  explicit InnerTensors(const Task& group);

  std::vector<std::size_t> offsets;  ///< For each member, in bytes.
  std::size_t bytes = 0;
};

class Chain : public GroupAlgorithm {
 public:
  [[nodiscard]] std::vector<Layout> reads(const Task& task, int input) const override;
  [[nodiscard]] std::vector<Layout> writes(const Task& task) const override;

 protected:
  /// Longer ones take too long to build, and show too little to `verify`.
  static constexpr std::size_t longest_chain = 24;
};

}  // namespace cnn
