#include "api/tile_axis.hpp"

namespace cnn {

std::pair<int, int> TileAxis::kept(std::size_t index, std::size_t output, int lines) const {
  const MapScale scale = outputs[output].scale;
  const auto start_of = [&](std::size_t own) {
    if (own == 0) return 0;
    const int shared = lines - scale.of(origins[own] - origins[own - 1]);
    return scale.of(origins[own]) + (cause_of_blending.empty() ? skipped[output] : shared / 2);
  };
  const int start = scale.of(origins[index]);
  return {start_of(index) - start,
          index + 1 == origins.size() ? lines : start_of(index + 1) - start};
}

}  // namespace cnn
