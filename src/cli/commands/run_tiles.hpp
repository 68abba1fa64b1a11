#pragma once

#include <vector>

#include "cnn/tiles.hpp"
#include "options.hpp"
#include "output/json.hpp"
#include "output/table.hpp"

namespace cnn::cli {

TileOptions tile_options(const Options& options);

/// Of all its inputs and outputs, as floats.
std::size_t bytes_for_an_image(const Tiling& tiling);

/// The summary's `padded` and `tiles`, where they apply.
Json tiling_json(const Tiling& tiling);
/// The same in words.
std::vector<Row> tiling_rows(const Json& report);

}  // namespace cnn::cli
