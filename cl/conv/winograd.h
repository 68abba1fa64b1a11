// Winograd transforms for 3x3 convolution of stride 1, on vectors of channels. A tile of
// TILE x TILE outputs takes POINTS x POINTS products. ops/conv/winograd.cpp transforms the weights.
//   6 points: F(4x4, 3x3), at 0, ±1, ±2 and infinity. Integers take -1/2 for -2: patches and
//             weights then just fit 16 bits, and the results' scale has only two factors of 2.
//   4 points: F(2x2, 3x3), at 0, ±1 and infinity.
//   3 points: a whole padded 2x2 map, where the product is a 2x2 Toeplitz one.
#include "conv/convolution.h"

#ifndef PLANE_SPACE
#define PLANE_SPACE global
#endif

#define TILE (POINTS == 6 ? 4 : 2)
#define PATCH (POINTS == 3 ? 2 : POINTS)
#define PLANES (POINTS * POINTS)

#if INTEGER
typedef short Value;
typedef WIDE(short) Values;
typedef Uints Products;  // They wrap around, which leaves the results exact modulo 2^32.

INLINE Values values_at(Tensor input, global const uchar* data, uint offset) {
  return WIDE(convert_short)(*(global const WIDE(uchar)*)(data + offset)) - (Value)input.zero_point;
}

INLINE Values load_values(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  return values_at(LAYER.input, buffers.tensors[0], offset_of(LAYER.input, cell, channel));
}

// Weights were scaled to make them whole: by 4 x 225, by 4, or not at all.
INLINE Sums unscale(Products scaled) {
  const uint inverse_of_225 = 0x87654321;
  return WIDE(as_int)(POINTS == 6 ? scaled * inverse_of_225 : scaled) >> (POINTS == 3 ? 0 : 2);
}
#else
typedef float Value;
typedef Floats Values;
typedef Floats Products;

INLINE Values values_at(Tensor input, global const uchar* data, uint offset) {
  return load(input.element, data, offset);
}

INLINE Values load_values(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  return read_input(sizes, LAYER, buffers, cell, channel);
}

INLINE Sums unscale(Products scaled) { return scaled; }
#endif

INLINE void input_transform(const Values d[PATCH], Values v[POINTS]) {
#if POINTS == 6 && INTEGER
  const Values two = 2, three = 3;
  const Values step_1 = d[3] - d[1];
  const Values step_2 = d[4] - d[2];
  const Values odd = two * step_1 - three * d[2];
  const Values even = two * step_2 - three * d[3];
  v[0] = two * (step_2 - d[2] + d[0]) - three * step_1;
  v[1] = even + odd;
  v[2] = even - odd;
  v[3] = two * step_2 + step_1;
  v[4] = step_2 - two * step_1;
  v[5] = two * (d[5] - d[3] - step_1) - three * step_2;
#elif POINTS == 6
  const Floats even_1 = fast_fma((Values)-4, d[2], d[4]);
  const Floats odd_1 = fast_fma((Values)-4, d[1], d[3]);
  const Floats even_2 = d[4] - d[2];
  const Floats odd_2 = d[3] - d[1];
  v[0] = fast_fma((Values)4, d[0] - d[2], even_2);
  v[1] = even_1 + odd_1;
  v[2] = even_1 - odd_1;
  v[3] = fast_fma((Values)2, odd_2, even_2);
  v[4] = fast_fma((Values)-2, odd_2, even_2);
  v[5] = fast_fma((Values)-4, odd_2, d[5] - d[3]);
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

INLINE void output_transform(const Products m[POINTS], Products y[TILE]) {
#if POINTS == 6 && INTEGER
  const Products sum = m[1] + m[2];
  const Products difference = m[1] - m[2];
  y[0] = m[0] + sum + m[3] + 8 * m[4];
  y[1] = difference + 2 * m[3] - 4 * m[4];
  y[2] = sum + 4 * m[3] + 2 * m[4];
  y[3] = difference + 8 * m[3] - m[4] + m[5];
#elif POINTS == 6
  const Floats sum_1 = m[1] + m[2];
  const Floats difference_1 = m[1] - m[2];
  const Floats sum_2 = m[3] + m[4];
  const Floats difference_2 = m[3] - m[4];
  y[0] = m[0] + sum_1 + sum_2;
  y[1] = fast_fma((Values)2, difference_2, difference_1);
  y[2] = fast_fma((Values)4, sum_2, sum_1);
  y[3] = fast_fma((Values)8, difference_2, difference_1) + m[5];
#elif POINTS == 4
  y[0] = m[0] + m[1] + m[2];
  y[1] = m[1] - m[2] + m[3];
#else
  y[0] = m[0] + m[1];
  y[1] = m[0] + m[2];
#endif
}

// The tiles of an image, as the pixels of a small map.
INLINE Tensor tile_map(Convolution layer) {
  const int cells_per_side = layer.pooled ? TILE / 2 : TILE;
  Tensor map = layer.output;
  map.height = DIVIDE_UP(map.height, cells_per_side);
  map.width = DIVIDE_UP(map.width, cells_per_side);
  return map;
}

INLINE int tile_count(Convolution layer, int images) {
  return cell_count(tile_map(layer), images, 1);
}

INLINE Cell patch_corner(Convolution layer, Cell tile) {
  const Cell position = {tile.image, tile.y * TILE, tile.x * TILE};
  return POINTS == 3 ? position : under_tap(layer.window, position, 0, 0);
}

// One column of the tile's patch.
INLINE void load_column(Sizes sizes, Values column[PATCH], Buffers buffers, Cell tile, int x,
                        int channel) {
  const Cell corner = patch_corner(LAYER, tile);
  UNROLL for (int y = 0; y < PATCH; ++y) {
    const Cell cell = {tile.image, corner.y + y, corner.x + x};
    column[y] = contains(LAYER.input, cell.y, cell.x) ? load_values(sizes, buffers, cell, channel)
                                                      : (Values)0;
  }
}

INLINE void transform_column(Values half_done[POINTS][PATCH], const Values column[PATCH], int x) {
  Values transformed[POINTS];
  input_transform(column, transformed);
  UNROLL for (int y = 0; y < POINTS; ++y) half_done[y][x] = transformed[y];
}

INLINE void transform_rows(Values half_done[POINTS][PATCH], PLANE_SPACE Value* planes,
                           size_t plane_stride) {
  UNROLL for (int y = 0; y < POINTS; ++y) {
    Values row[POINTS];
    input_transform(half_done[y], row);
    UNROLL for (int x = 0; x < POINTS; ++x) {
      *(PLANE_SPACE Values*)(planes + (y * POINTS + x) * plane_stride) = row[x];
    }
  }
}

// Writes the tile's transformed patch to one vector in each plane.
INLINE void transform_input(Sizes sizes, Buffers buffers, Cell tile, int channel,
                            PLANE_SPACE Value* planes, size_t plane_stride) {
  Values half_done[POINTS][PATCH];
  UNROLL for (int x = 0; x < PATCH; ++x) {
    Values column[PATCH];
    load_column(sizes, column, buffers, tile, x, channel);
    transform_column(half_done, column, x);
  }
  transform_rows(half_done, planes, plane_stride);
}

// Turns one vector of products from each plane into the tile's outputs.
INLINE void transform_output(Sizes sizes, Buffers buffers, Cell tile, int channel,
                             PLANE_SPACE const Sum* planes, size_t plane_stride) {
  Products half_done[TILE][POINTS];
  UNROLL for (int x = 0; x < POINTS; ++x) {
    Products column[POINTS], transformed[TILE];
    UNROLL for (int y = 0; y < POINTS; ++y) {
      column[y] = *(PLANE_SPACE const Products*)(planes + (y * POINTS + x) * plane_stride);
    }
    output_transform(column, transformed);
    UNROLL for (int y = 0; y < TILE; ++y) half_done[y][x] = transformed[y];
  }
  Products sums[TILE][TILE];
  UNROLL for (int y = 0; y < TILE; ++y) output_transform(half_done[y], sums[y]);

  Convolution layer = LAYER;
  layer.input.zero_point = 0;  // The patches are already without it.
  const int stride = LAYER.pooled ? 2 : 1;
  UNROLL for (int y = 0; y < TILE; y += stride) {
    UNROLL for (int x = 0; x < TILE; x += stride) {
      Sums best = unscale(sums[y][x]);
      UNROLL for (int corner = 1; corner < corner_count(LAYER); ++corner) {
        best = POOLED(best, unscale(sums[y + corner / 2][x + corner % 2]));
      }
      const Cell cell = {tile.image, tile.y * (TILE / stride) + y / stride,
                         tile.x * (TILE / stride) + x / stride};
      if (contains(LAYER.output, cell.y, cell.x))
        finish(sizes, layer, buffers, cell, channel, best);
    }
  }
}
