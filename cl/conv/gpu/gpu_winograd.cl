// Winograd convolution on any GPU: transform the patches, multiply each plane, transform back.
// Channels-last in and out. Patches and products are [tile][plane][channel] in fp32; weights are
// [plane], then as tile_product.h has them.
#include "conv/gpu/tile_product.h"
#include "conv/winograd.h"

#define INPUTS LAYER.input.stored_channels
#define OUTPUTS LAYER.output.stored_channels
#define COLUMN_TILES DIVIDE_UP(OUTPUTS, TILE_COLUMNS)

// One plane's product is a 1x1 convolution in which each tile is an image of PLANES pixels, and
// only the first pixel is used.
INLINE Convolution plane_layer(Sizes sizes) {
  const Convolution layer = {
      .input = {F32, CHANNELS_LAST, INPUTS, INPUTS, INPUTS, 1, PLANES},
      .output = {F32, CHANNELS_LAST, OUTPUTS, OUTPUTS, OUTPUTS, 1, 1},
      .window = {1, 1, 1, 1, 1, 1, 0, 0},
  };
  return layer;
}

kernel WORK_GROUP(TILE_ITEMS) void multiply_planes(global const float* patches,
                                                   global const float* weights,
                                                   global float* products, int images,
                                                   SizeTable table) {
  local Stage stages[2];
  const Sizes sizes = table.at;
  const int tiles = tile_count(LAYER, images);
  const uint plane = get_group_id(0) / COLUMN_TILES % PLANES;
  const Product product = {{{patches + plane * INPUTS}},
                           false,
                           weights + plane * COLUMN_TILES * INPUTS * TILE_COLUMNS,
                           get_group_id(0) / (COLUMN_TILES * PLANES) * TILE_ROWS,
                           get_group_id(0) % COLUMN_TILES,
                           tiles,
                           0,
                           1};
  Floats sums[ITEM_ROWS][ITEM_VECTORS];
  multiply_tile(sizes, sums, plane_layer(sizes), product, stages);

  UNROLL for (int row = 0; row < ITEM_ROWS; ++row) {
    const uint tile = product.first_row + item_row(row);
    UNROLL for (int vector = 0; vector < ITEM_VECTORS; ++vector) {
      const int channel = product.column_tile * TILE_COLUMNS + item_column(vector);
      if (tile >= tiles || (OUTPUTS % TILE_COLUMNS != 0 && channel >= OUTPUTS)) continue;
      *(global Floats*)(products + (tile * PLANES + plane) * OUTPUTS + channel) = sums[row][vector];
    }
  }
}
