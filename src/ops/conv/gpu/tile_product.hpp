#pragma once

#include <cstddef>

#include "ops/base/algorithm.hpp"

namespace cnn {

/// The sizes of cl/conv/gpu/tile_product.h, the matrix product of the portable GPU algorithms.
struct TileProduct {
  int tile_rows;
  int tile_columns;
  int item_rows;
  int item_columns;
  int depth;

  static TileProduct from(const Settings& settings);
  static SearchSpace search_space();
  /// The largest tile that the device takes and that leaves none of its compute units idle.
  static TileProduct guess(const Capabilities& device, std::size_t rows, int columns);

  [[nodiscard]] Settings settings() const;
  [[nodiscard]] int items() const { return tile_rows / item_rows * (tile_columns / item_columns); }
  [[nodiscard]] std::size_t tiles(std::size_t rows, int columns) const;
  [[nodiscard]] bool fits(const Capabilities& device) const;
};

}  // namespace cnn
