// Depthwise convolution on any GPU. Channels-last in and out. Weights are [tap][channel], as sums
// are. One index is a tile in registers: a vector of channels of ROWS x COLUMNS cells. It reads
// each row of its patch once, and adds that to every output row whose window covers it.
// Neighbouring work-items take neighbouring vectors, so that together they move whole lines.
//
// PATCH_WIDTH  the input pixels under one row of a tile
// RAW          an integer type as long as a vector of the input
#include "conv/convolution.h"

#define PATCH_HEIGHT \
  ((ROWS - 1) * LAYER.window.stride_y + (LAYER.window.height - 1) * LAYER.window.dilation_y + 1)
#define FOR_CELLS(y, x) \
  UNROLL for (int y = 0; y < ROWS; ++y) UNROLL for (int x = 0; x < COLUMNS; ++x)

INLINE Sums sums_of(Sizes sizes, const RAW* raw) {
#if INTEGER
  return WIDE(convert_int)(*(const WIDE(uchar)*)raw);
#else
  return element_size(LAYER.input.element) == 2
             ? from_halves(LAYER.input.element, *(const WIDE(ushort)*)raw)
             : *(const Floats*)raw;
#endif
}

// `origin` is the address of the patch's corner, which may lie outside the tensor.
INLINE Sums patch_at(Sizes sizes, Buffers buffers, global const uchar* origin, Cell corner, int y,
                     int x, int channel) {
  const Cell cell = {corner.image, corner.y + y, corner.x + x};
  const bool inside = contains(LAYER.input, cell.y, cell.x);
  // Only the load depends on the place. With more in a branch, loads would wait for one another.
  RAW raw = (RAW)((uint)LAYER.input.zero_point * 0x01010101);
  if (inside)
    raw = *(global const RAW*)(origin + offset_of(LAYER.input, (Cell){0, y, x}, 0) *
                                            element_size(LAYER.input.element));
  Sums values = sums_of(sizes, &raw);
  if (HAS_PROLOGUE && inside) PROLOGUE(values, buffers, cell, channel)
  return values;
}

INLINE void add_row(Sizes sizes, Sums sums[COLUMNS], const Sums* row, global const Sum* weights,
                    int tap_y) {
  UNROLL for (int tap_x = 0; tap_x < LAYER.window.width; ++tap_x) {
    const Sums factors = *(global const Sums*)(weights + (tap_y * LAYER.window.width + tap_x) *
                                                             LAYER.output.stored_channels);
    UNROLL for (int x = 0; x < COLUMNS; ++x) {
      sums[x] = MULTIPLY_ADD(row[x * LAYER.window.stride_x + tap_x * LAYER.window.dilation_x],
                             factors, sums[x]);
    }
  }
}

kernel WORK_GROUP(GROUP_SIZE) void convolve(CONVOLUTION_PARAMETERS, global const Sum* weights) {
  const Sizes sizes = table.at;
  const uint vectors = LAYER.output.stored_channels / VECTOR_WIDTH;
  const Tensor tiles = {.height = DIVIDE_UP(LAYER.output.height, ROWS),
                        .width = DIVIDE_UP(LAYER.output.width, COLUMNS)};
  const uint count = cell_count(tiles, images, 1) * vectors;
  FOR_OWN_INDICES(turn, count) {
    const uint index = IN_CACHE_ORDER(turn, count);
    const int channel = index % vectors * VECTOR_WIDTH;
    const Cell tile = cell_at(tiles, index / vectors, 1);
    const Cell first = {tile.image, tile.y * ROWS, tile.x * COLUMNS};
    const Cell corner = under_tap(LAYER.window, first, 0, 0);
    global const uchar* origin =
        (global const uchar*)input +
        (long)(int)offset_of(LAYER.input, corner, channel) * element_size(LAYER.input.element);

    Sums sums[ROWS][COLUMNS];
    FOR_CELLS(y, x) sums[y][x] = 0;
    UNROLL for (int patch_y = 0; patch_y < PATCH_HEIGHT; ++patch_y) {
      Sums row[PATCH_WIDTH];
      UNROLL for (int x = 0; x < PATCH_WIDTH; ++x) row[x] =
          patch_at(sizes, BUFFERS, origin, corner, patch_y, x, channel);
      UNROLL for (int y = 0; y < ROWS; ++y) {
        const int reach = patch_y - y * LAYER.window.stride_y;
        const int tap_y = reach / LAYER.window.dilation_y;
        if (reach >= 0 && reach % LAYER.window.dilation_y == 0 && tap_y < LAYER.window.height)
          add_row(sizes, sums[y], row, weights + channel, tap_y);
      }
    }

    const ChannelParameters own = load_parameters(LAYER, parameters, channel);
    Floats largest = 0;
    FOR_CELLS(y, x) {
      const Cell cell = {first.image, first.y + y, first.x + x};
      if ((LAYER.output.height % ROWS != 0 && cell.y >= LAYER.output.height) ||
          (LAYER.output.width % COLUMNS != 0 && cell.x >= LAYER.output.width))
        continue;
      Floats values = add_bias(own, sums[y][x]);
      EPILOGUE(values, BUFFERS, cell, channel)
      values = clamp_to(values, LAYER.low, LAYER.high);
      // Zero times an infinity is NaN, which fmax() passes over.
      largest = fmax(largest, fabs(fast_fma(values, (Floats)0, values)));
      store_unchecked(LAYER.output.element,
                      OUTPUT_DATA + (size_t)offset_of(LAYER.output, first, channel) *
                                        element_size(LAYER.output.element),
                      offset_of(LAYER.output, (Cell){0, y, x}, 0), values);
    }
    if (LAYER.low < -LARGEST_HALF || LAYER.high > LARGEST_HALF)
      check_range(LAYER.output.element, largest, BUFFERS.overflow);
  }
}
