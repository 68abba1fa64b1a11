#pragma once

#include <string>
#include <utility>
#include <vector>

#include "graph/receptive_field.hpp"

namespace cnn {

/// Where the tiles lie along one axis. All have one length, which leaves the same remainder by the
/// network's strides as the padded picture's does, so that they round as it would.
struct TileAxis {
  int picture = 0;
  int tile = 0;
  std::vector<int> origins{0};
  std::vector<OutputAxis> outputs;
  std::vector<int> skipped;  ///< For each output, the lines that its tile's start has spoilt.
  std::string cause_of_blending;

  [[nodiscard]] int padded() const { return origins.back() + tile; }
  /// The first and the end of the `lines` of a tile's output that it alone answers for.
  [[nodiscard]] std::pair<int, int> kept(std::size_t index, std::size_t output, int lines) const;
};

}  // namespace cnn
