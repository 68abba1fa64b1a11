// Direct convolution on any GPU, as an implicit matrix product; fully-connected layers too.
// Channels-last in and out. A work-group owns one tile of tile_product.h. With IMAGE_GROUP equal
// to TILE_ROWS a tile is one pixel of many images, and skips the taps in the padding.
#include "conv/gpu/tile_product.h"

#define COLUMN_TILES DIVIDE_UP(LAYER.output.stored_channels, TILE_COLUMNS)
#define PARTIAL_COLUMNS (COLUMN_TILES * TILE_COLUMNS)
#include "conv/gpu/slices.h"

kernel WORK_GROUP(TILE_ITEMS) void convolve(CONVOLUTION_PARAMETERS, global const void* weights,
                                            global Sums* partial_sums) {
  local Stage stages[2];
  const Sizes sizes = table.at;
  const uint tile = get_group_id(0) / SLICES;
  const Product product = {BUFFERS,
                           HAS_PROLOGUE,
                           weights,
                           tile / COLUMN_TILES * TILE_ROWS,
                           tile % COLUMN_TILES,
                           images,
                           get_group_id(0) % SLICES,
                           SLICES};
  Sums sums[ITEM_ROWS][ITEM_VECTORS];
  multiply_tile(sizes, sums, LAYER, product, stages);

  if (SLICES > 1) {
    UNROLL for (int row = 0; row < ITEM_ROWS; ++row) {
      const uint tile_row = product.first_row + item_row(row);
      if (cell_at(LAYER.output, tile_row / corner_count(LAYER), IMAGE_GROUP).image >= images)
        continue;
      UNROLL for (int vector = 0; vector < ITEM_VECTORS; ++vector) {
        const int channel = product.column_tile * TILE_COLUMNS + item_column(vector);
        partial_sums[partial_at(sizes, tile_row, product.slice, channel)] = sums[row][vector];
      }
    }
    return;
  }
  UNROLL for (int row = 0; row < ITEM_ROWS; row += corner_count(LAYER)) {
    const uint tile_row = product.first_row + item_row(row);
    const Cell cell = cell_at(LAYER.output, tile_row / corner_count(LAYER), IMAGE_GROUP);
    if (cell.image >= images) continue;
    UNROLL for (int vector = 0; vector < ITEM_VECTORS; ++vector) {
      Sums best = sums[row][vector];
      UNROLL for (int corner = 1; corner < corner_count(LAYER); ++corner) {
        best = POOLED(best, sums[row + corner][vector]);
      }
      finish(sizes, LAYER, BUFFERS, cell, product.column_tile * TILE_COLUMNS + item_column(vector),
             best);
    }
  }
}
