#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/tile_axis.hpp"
#include "cnn/tiles.hpp"

namespace cnn {

struct TileLayout {
  Model model;                      ///< For one tile.
  std::vector<TensorInfo> outputs;  ///< For the whole picture.
  /// The inputs that are cut, and the axis of each one's rows. Its columns follow.
  std::map<std::string, int> pictures;
  TileAxis rows;
  TileAxis columns;

  [[nodiscard]] bool is_plain() const { return pictures.empty(); }
};

TileLayout lay_tiles(const Model& model, const NamedTensors& inputs, const TileOptions& options);

}  // namespace cnn
