#include "ops/conv/gpu/tile_product.hpp"

#include <array>

#include "core/arithmetic.hpp"

namespace cnn {

TileProduct TileProduct::from(const Settings& settings) {
  return {settings.at("tile_rows"), settings.at("tile_columns"), settings.at("item_rows"),
          settings.at("item_columns"), settings.at("depth")};
}

Settings TileProduct::settings() const {
  return {{"tile_rows", tile_rows},
          {"tile_columns", tile_columns},
          {"item_rows", item_rows},
          {"item_columns", item_columns},
          {"depth", depth}};
}

SearchSpace TileProduct::search_space() {
  return {{"tile_rows", {16, 32, 64, 128, 256}},
          {"tile_columns", {16, 32, 64, 128}},
          {"item_rows", {4, 8, 16}},
          {"item_columns", {4, 8}},
          {"depth", {4, 8, 16, 32}}};
}

TileProduct TileProduct::guess(const Capabilities& device, std::size_t rows, int columns) {
  constexpr std::array<TileProduct, 7> largest_first{{{128, 128, 8, 8, 8},
                                                      {128, 64, 8, 8, 8},
                                                      {64, 64, 4, 4, 16},
                                                      {64, 32, 4, 4, 16},
                                                      {32, 32, 4, 4, 16},
                                                      {64, 16, 4, 4, 16},
                                                      {16, 16, 4, 4, 16}}};
  for (const TileProduct& product : largest_first) {
    const bool fills_device =
        product.tiles(rows, columns) >= std::size_t{1} * device.info.compute_units;
    const bool smallest_useful = product.items() <= 64;  // One of AMD's widest sub-groups.
    if (product.fits(device) && product.tile_columns < 2 * columns &&
        (fills_device || smallest_useful)) {
      return product;
    }
  }
  return largest_first.back();
}

std::size_t TileProduct::tiles(std::size_t rows, int columns) const {
  return divide_up(rows, tile_rows) * divide_up(columns, tile_columns);
}

bool TileProduct::fits(const Capabilities& device) const {
  const std::size_t local_bytes = 2 * sizeof(float) * depth * (tile_rows + 4 + tile_columns);
  return items() >= 16 && items() <= std::min(device.largest_work_group, 256) &&
         local_bytes <= device.local_bytes;
}

}  // namespace cnn
