#pragma once

#include <cstdint>
#include <vector>

#include "ops/conv/gpu/matrix_unit.hpp"

namespace cnn {

/// The sizes of cl/conv/gpu/unit_tile.h.
struct UnitTiling {
  int tile_cells;
  int tile_channels;
  int item_cells;
  int item_channels;
  int depth;
  int vector_width;
  int row_taps;  ///< 3 if neighbouring cells share their rows, and else 1.

  /// What a tiling is chosen for.
  struct Product {
    std::size_t sheets;  ///< No tile spans two.
    std::size_t cells;   ///< Of a sheet.
    int channels;
    int widest;  ///< The channels that read the same inputs.
    int row_bytes;
    int corners;
    bool can_share_rows;
  };

  /// A weight's place in a tile's chunk.
  struct Weight {
    std::uint8_t channel;
    std::uint8_t term;
  };

  static UnitTiling from(const Settings& settings);
  static SearchSpace search_space();
  /// The largest that the device takes and that leaves none of its compute units idle.
  static UnitTiling guess(const Capabilities& device, const MatrixUnit& unit,
                          const Product& product);

  [[nodiscard]] Settings settings() const;
  [[nodiscard]] int items() const {
    return tile_cells * tile_channels / (item_cells * item_channels);
  }
  [[nodiscard]] std::size_t tiles(const Product& product) const;
  [[nodiscard]] int stages(const Product& product) const;
  [[nodiscard]] bool fits(const Capabilities& device, const MatrixUnit& unit,
                          const Product& product) const;
  /// A chunk's weights, in the order in which the lanes read them.
  [[nodiscard]] std::vector<Weight> weight_order(const MatrixUnit& unit) const;
};

}  // namespace cnn
