#pragma once

#include <vector>

#include "engine/calibrate/simulation.hpp"

namespace cnn {

/// What the values of most images span.
struct UsualRanges {
  /// Takes Simulation::extremes().
  UsualRanges(const Graph& fused, const std::vector<Ranges>& extremes);

  /// Those that the graph has are kept. Outputs, and what int8 cannot hold at all, are in floats.
  Ranges ranges;
  /// The images that are like the others: all but a few that lie far outside those ranges.
  std::vector<std::size_t> images;
};

}  // namespace cnn
