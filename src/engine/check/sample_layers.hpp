#pragma once

#include <string_view>
#include <vector>

#include "engine/plan/plan.hpp"

namespace cnn {

/// A layer or a group at the size that it has in common networks.
struct SampleLayer {
  std::string_view name;
  Graph graph;  ///< Its last layer is the sample, or all of them if they are a group.
  bool is_group = false;

  /// One for each algorithm that takes it, at that one's guess, and with seeded weights.
  [[nodiscard]] std::vector<Plan> plans(const Capabilities& device, Precision precision,
                                        int batch) const;
};

/// Between them, they reach every kind of path that multiplies.
std::vector<SampleLayer> sample_layers();

}  // namespace cnn
