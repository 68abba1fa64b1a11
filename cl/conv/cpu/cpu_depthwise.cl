// Depthwise convolution on a CPU, and any whose groups lie within a vector. Channels-last in and
// out. Weights are floats, as [vector of channels][y][input of the group][x][lane]; they hold sums
// of bytes exactly too. Jobs are whole rows.
// A tile is COLUMNS cells side by side. For one vector of channels after another it is summed in
// registers, and each pixel under it is loaded once for all the windows that cover it:
//
//   pixels   0 1 2 3 4 5 6 7 8      SPAN of them, in each row of the window
//   sums     [ 0 ]
//              [ 1 ]      [ 6 ]
//
// WINDOW_WIDTH, STRIDE_X, DILATION_X  as the layer's window has them
// GROUP_WIDTH                         a group's inputs, and as many outputs
// MAY_BE_NARROW                       a row may be shorter than a tile
#include "conv/convolution.h"
#include "conv/cpu/cpu.h"

#define SPAN ((COLUMNS - 1) * STRIDE_X + (WINDOW_WIDTH - 1) * DILATION_X + 1)

INLINE void find_pixels(Sizes sizes, Bytes pixels[][SPAN], Buffers buffers, Bytes padding,
                        Cell first) {
  const size_t pixel_bytes = LAYER.input.pitch * element_size(LAYER.input.element);
  NO_UNROLL for (int y = 0; y < LAYER.window.height; ++y) {
    const Cell cell = under_tap(LAYER.window, first, y, 0);
    Bytes pixel = pixel_at(LAYER.input, buffers.tensors[0], (Cell){cell.image, cell.y, 0}) +
                  cell.x * (long)pixel_bytes;
    const uint width = contains(LAYER.input, cell.y, 0) ? LAYER.input.width : 0;
    UNROLL for (int x = 0; x < SPAN; ++x, pixel += pixel_bytes) {
      pixels[y][x] = (uint)(cell.x + x) < width ? pixel : padding;
    }
  }
}

// Every lane takes the same input of its own group.
INLINE Floats group_inputs(int element, Bytes pixel, int channel, int input) {
  if (GROUP_WIDTH == VECTOR_WIDTH)
    return load_one(element, pixel + channel * element_size(element), input);
  const Floats values = load(element, pixel, channel);
  Floats spread;
  UNROLL for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    ((float*)&spread)[lane] = ((const float*)&values)[lane / GROUP_WIDTH * GROUP_WIDTH + input];
  }
  return spread;
}

INLINE void add_row(Floats sums[COLUMNS], int element, const Bytes pixels[SPAN],
                    global const Floats* weights, int channel, int input) {
  UNROLL for (int x = 0; x < SPAN; ++x) {
    const Floats values = group_inputs(element, pixels[x], channel, input);
    UNROLL for (int tap = 0; tap < WINDOW_WIDTH; ++tap) {
      const int start = x - tap * DILATION_X;
      if (start < 0 || start % STRIDE_X != 0 || start / STRIDE_X >= COLUMNS) continue;
      sums[start / STRIDE_X] = fast_fma(values, weights[tap], sums[start / STRIDE_X]);
    }
  }
}

// This tile's share of the input rows that the next line of tiles adds. A ring is in cache already.
INLINE Bytes coming_pixels(Sizes sizes, Buffers buffers, Cell first) {
  const Cell last = under_tap(LAYER.window, first, LAYER.window.height - 1, 0);
  const Cell coming = {first.image, last.y + 1, first.x * STRIDE_X * STRIDE_X};
  return pixel_at(LAYER.input, buffers.tensors[0], coming);
}

INLINE void run_tile(Sizes sizes, const Job* job, Buffers buffers, Cell first) {
  Bytes pixels[MOST_WINDOW_ROWS][SPAN];
  find_pixels(sizes, pixels, buffers, job->padding, first);
  global const Floats* weights = (global const Floats*)job->weights;
  Bytes ahead = coming_pixels(sizes, buffers, first);
  const int share =
      COLUMNS * STRIDE_X * STRIDE_X * VECTOR_WIDTH * element_size(LAYER.input.element);
  int channel = 0;
  for (; channel < LAYER.output.channels; channel += VECTOR_WIDTH) {
    if (LAYER.input.ring_rows == 0) {
      UNROLL for (int byte = 0; byte < share; byte += CACHE_LINE) FETCH_LATER(ahead + byte);
      ahead += share;
    }
    Floats sums[COLUMNS];
    UNROLL for (int x = 0; x < COLUMNS; ++x) sums[x] = 0;
    NO_UNROLL for (int y = 0; y < LAYER.window.height; ++y) {
      UNROLL for (int input = 0; input < GROUP_WIDTH; ++input, weights += WINDOW_WIDTH) {
        add_row(sums, LAYER.input.element, pixels[y], weights, channel, input);
      }
    }
    UNROLL for (int x = 0; x < COLUMNS; ++x) {
      const Cell cell = {first.image, first.y, first.x + x};
      if (MAY_BE_NARROW && x >= LAYER.output.width) break;
#if INTEGER
      finish(sizes, LAYER, buffers, cell, channel, WIDE(convert_int)(sums[x]));
#else
      finish(sizes, LAYER, buffers, cell, channel, sums[x]);
#endif
    }
  }
  NO_UNROLL for (int x = 0;
                 x < min(COLUMNS, LAYER.output.width) && channel < LAYER.output.stored_channels;
                 ++x) {
    const Cell cell = {first.image, first.y, first.x + x};
    clear_padding(LAYER.output, pixel_at(LAYER.output, buffers.output, cell), channel);
  }
}

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  const int width = LAYER.output.width;
  for (int first = job->first; first < job->end; first += width) {
    const Cell line = cell_at(LAYER.output, first, 1);
    // The last tile overlaps the one before it.
    for (int x = 0; x < width; x += COLUMNS)
      run_tile(sizes, job, buffers, (Cell){line.image, line.y, max(min(x, width - COLUMNS), 0)});
  }
}
