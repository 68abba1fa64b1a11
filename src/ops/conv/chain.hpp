#pragma once

#include <cstddef>
#include <vector>

#include "ops/base/algorithm.hpp"

// What the algorithms share that run each member of a group with its own algorithm's code.
namespace cnn {

class Chain : public GroupAlgorithm {
 public:
  [[nodiscard]] std::vector<Layout> reads(const Task& task, int input) const override;
  [[nodiscard]] std::vector<Layout> writes(const Task& task) const override;

 protected:
  /// Longer ones show too little to `verify` in narrow types, and take a GPU too long to build.
  static constexpr std::size_t longest_chain = 24;
};

}  // namespace cnn
