// Direct convolution on any GPU, as an implicit matrix product; fully-connected layers too.
// Channels-last in and out. A work-group owns one tile of tile_product.h. With IMAGE_GROUP equal
// to TILE_ROWS a tile is one pixel of many images, and skips the taps in the padding.
// Small batches split the channel sum into SLICES, which `reduce` adds up.
#include "conv/gpu/tile_product.h"

#define COLUMN_TILES DIVIDE_UP(LAYER.output.stored_channels, TILE_COLUMNS)

// Partial sums are [row][slice][column].
INLINE uint partial_at(Sizes sizes, uint row, int slice, int column) {
  return ((row * SLICES + slice) * COLUMN_TILES * TILE_COLUMNS + column) / 4;
}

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

// One index is four channels of one output cell.
kernel WORK_GROUP(GROUP_SIZE) void reduce(CONVOLUTION_PARAMETERS, global const Sums* partial_sums) {
  const Sizes sizes = table.at;
  const int vectors = LAYER.output.stored_channels / 4;
  FOR_OWN_INDICES(index, cell_count(LAYER.output, images, IMAGE_GROUP) * vectors) {
    const Cell cell = cell_at(LAYER.output, index / vectors, IMAGE_GROUP);
    if (cell.image >= images) continue;
    const int channel = index % vectors * 4;
    Sums best = 0;
    UNROLL for (int corner = 0; corner < corner_count(LAYER); ++corner) {
      const uint row = index / vectors * corner_count(LAYER) + corner;
      Sums total = 0;
      for (int slice = 0; slice < SLICES; ++slice) {
        total += partial_sums[partial_at(sizes, row, slice, channel)];
      }
      best = corner == 0 ? total : POOLED(best, total);
    }
    finish(sizes, LAYER, BUFFERS, cell, channel, best);
  }
}
