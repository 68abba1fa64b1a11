// Winograd transforms for 3x3 convolution of stride 1, on vectors of channels. A tile of
// TILE x TILE outputs takes POINTS x POINTS products. ops/winograd.cpp transforms the weights.
//   6 points: F(4x4, 3x3), at 0, ±1, ±2 and infinity.
//   4 points: F(2x2, 3x3), at 0, ±1 and infinity.
//   3 points: a whole padded 2x2 map, where the product is a 2x2 Toeplitz one.
#include "convolution.h"

#define TILE (POINTS == 6 ? 4 : 2)
#define PATCH (POINTS == 3 ? 2 : POINTS)
#define PLANES (POINTS * POINTS)

INLINE void spread(const Floats d[PATCH], Floats v[POINTS]) {
#if POINTS == 6
  const Floats even_1 = fma((Floats)-4, d[2], d[4]);
  const Floats odd_1 = fma((Floats)-4, d[1], d[3]);
  const Floats even_2 = d[4] - d[2];
  const Floats odd_2 = d[3] - d[1];
  v[0] = fma((Floats)4, d[0] - d[2], even_2);
  v[1] = even_1 + odd_1;
  v[2] = even_1 - odd_1;
  v[3] = fma((Floats)2, odd_2, even_2);
  v[4] = fma((Floats)-2, odd_2, even_2);
  v[5] = fma((Floats)-4, odd_2, d[5] - d[3]);
#elif POINTS == 4
  v[0] = d[0] - d[2];
  v[1] = d[1] + d[2];
  v[2] = d[2] - d[1];
  v[3] = d[3] - d[1];
#else
  v[0] = d[0] + d[1];
  v[1] = d[1];
  v[2] = d[0];
#endif
}

INLINE void collect(const Floats m[POINTS], Floats y[TILE]) {
#if POINTS == 6
  const Floats sum_1 = m[1] + m[2];
  const Floats difference_1 = m[1] - m[2];
  const Floats sum_2 = m[3] + m[4];
  const Floats difference_2 = m[3] - m[4];
  y[0] = m[0] + sum_1 + sum_2;
  y[1] = fma((Floats)2, difference_2, difference_1);
  y[2] = fma((Floats)4, sum_2, sum_1);
  y[3] = fma((Floats)8, difference_2, difference_1) + m[5];
#elif POINTS == 4
  y[0] = m[0] + m[1] + m[2];
  y[1] = m[1] - m[2] + m[3];
#else
  y[0] = m[0] + m[1];
  y[1] = m[0] + m[2];
#endif
}

// The tiles of an image, as the pixels of a small map.
INLINE Tensor tile_map(void) {
  const int cells_per_side = LAYER.pooled ? TILE / 2 : TILE;
  Tensor map = LAYER.output;
  map.height = DIVIDE_UP(map.height, cells_per_side);
  map.width = DIVIDE_UP(map.width, cells_per_side);
  return map;
}

INLINE int tile_count(int images) { return cell_count(tile_map(), images, 1); }

INLINE Cell patch_corner(Cell tile) {
  const Cell position = {tile.image, tile.y * TILE, tile.x * TILE};
  return POINTS == 3 ? position : under_tap(LAYER.window, position, 0, 0);
}

// Writes the tile's transformed patch to one vector in each plane.
INLINE void transform_input(global const void* input, Cell tile, int channel, global float* planes,
                            size_t plane_stride) {
  const Cell corner = patch_corner(tile);
  Floats half_done[POINTS][PATCH];
  UNROLL for (int x = 0; x < PATCH; ++x) {
    Floats column[PATCH], spread_column[POINTS];
    UNROLL for (int y = 0; y < PATCH; ++y) {
      const Cell cell = {tile.image, corner.y + y, corner.x + x};
      column[y] = contains(LAYER.input, cell.y, cell.x)
                      ? load(LAYER.input.element, input, offset_of(LAYER.input, cell, channel))
                      : (Floats)0;
    }
    spread(column, spread_column);
    UNROLL for (int y = 0; y < POINTS; ++y) half_done[y][x] = spread_column[y];
  }
  UNROLL for (int y = 0; y < POINTS; ++y) {
    Floats row[POINTS];
    spread(half_done[y], row);
    UNROLL for (int x = 0; x < POINTS; ++x) {
      *(global Floats*)(planes + (y * POINTS + x) * plane_stride) = row[x];
    }
  }
}

// Turns one vector of products from each plane into the tile's outputs.
INLINE void transform_output(Destination to, Cell tile, int channel, global const float* planes,
                             size_t plane_stride) {
  Floats half_done[TILE][POINTS];
  UNROLL for (int x = 0; x < POINTS; ++x) {
    Floats column[POINTS], collected[TILE];
    UNROLL for (int y = 0; y < POINTS; ++y) {
      column[y] = *(global const Floats*)(planes + (y * POINTS + x) * plane_stride);
    }
    collect(column, collected);
    UNROLL for (int y = 0; y < TILE; ++y) half_done[y][x] = collected[y];
  }
  Floats sums[TILE][TILE];
  UNROLL for (int y = 0; y < TILE; ++y) collect(half_done[y], sums[y]);

  const int step = LAYER.pooled ? 2 : 1;
  UNROLL for (int y = 0; y < TILE; y += step) {
    UNROLL for (int x = 0; x < TILE; x += step) {
      Floats best = sums[y][x];
      UNROLL for (int corner = 1; corner < corner_count(LAYER); ++corner) {
        best = LARGER(best, sums[y + corner / 2][x + corner % 2]);
      }
      const Cell cell = {tile.image, tile.y * (TILE / step) + y / step,
                         tile.x * (TILE / step) + x / step};
      if (contains(LAYER.output, cell.y, cell.x)) finish(LAYER, to, cell, channel, best);
    }
  }
}
