// Depthwise convolution on a CPU, and any whose groups lie within a vector. Channels-last in and
// out. Weights are floats, as [vector of channels][y][input of the group][x][lane]; they hold sums
// of bytes exactly too. Jobs are whole rows, of some channels.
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

// With a stride, windows share few pixels, and all of a row's are more than registers can point to.
INLINE void add_row_by_taps(Floats sums[COLUMNS], int element, const Bytes pixels[SPAN],
                            global const Floats* weights, int channel) {
  NO_UNROLL for (int tap = 0; tap < WINDOW_WIDTH; ++tap) {
    UNROLL for (int input = 0; input < GROUP_WIDTH; ++input) {
      UNROLL for (int x = 0; x < COLUMNS; ++x) {
        sums[x] =
            fast_fma(group_inputs(element, pixels[x * STRIDE_X + tap * DILATION_X], channel, input),
                     weights[input * WINDOW_WIDTH + tap], sums[x]);
      }
    }
  }
}

// Outside a ring the rows come from memory, and no processor foresees a walk down a column.
INLINE void fetch_pixels_below(Sizes sizes, Bytes pixels[][SPAN], int channel) {
  const int bytes = element_size(LAYER.input.element);
  const size_t below =
      (size_t)LAYER.window.stride_y * LAYER.input.width * LAYER.input.pitch * bytes +
      channel * bytes;
  NO_UNROLL for (int y = max(LAYER.window.height - LAYER.window.stride_y, 0);
                 y < LAYER.window.height; ++y) {
    UNROLL for (int x = 0; x < SPAN; ++x) FETCH_LATER(pixels[y][x] + below);
  }
}

INLINE void run_tile(Sizes sizes, const Job* job, Buffers buffers, Cell first, int channel,
                     int end_channel) {
  Bytes pixels[MOST_WINDOW_ROWS][SPAN];
  find_pixels(sizes, pixels, buffers, job->padding, first);
  global const Floats* weights =
      (global const Floats*)job->weights +
      channel / VECTOR_WIDTH * LAYER.window.height * GROUP_WIDTH * WINDOW_WIDTH;
  for (; channel < min(end_channel, LAYER.output.channels); channel += VECTOR_WIDTH) {
    if (LAYER.input.ring_rows == 0) fetch_pixels_below(sizes, pixels, channel);
    Floats sums[COLUMNS];
    UNROLL for (int x = 0; x < COLUMNS; ++x) sums[x] = 0;
    NO_UNROLL for (int y = 0; y < LAYER.window.height; ++y) {
      if (GROUP_WIDTH == VECTOR_WIDTH && STRIDE_X > 1) {
        add_row_by_taps(sums, LAYER.input.element, pixels[y], weights, channel);
      } else {
        UNROLL for (int input = 0; input < GROUP_WIDTH; ++input) add_row(
            sums, LAYER.input.element, pixels[y], weights + input * WINDOW_WIDTH, channel, input);
      }
      weights += GROUP_WIDTH * WINDOW_WIDTH;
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
  if (end_channel < LAYER.output.stored_channels || channel >= LAYER.output.stored_channels) return;
  NO_UNROLL for (int x = 0; x < min(COLUMNS, LAYER.output.width); ++x) {
    const Cell cell = {first.image, first.y, first.x + x};
    clear_padding(LAYER.output, pixel_at(LAYER.output, buffers.output, cell), channel);
  }
}

// Tiles go down a few rows for a few channels, so that the rows that they share, and the weights,
// stay in the first cache.
#define STRIP_ROWS 8
#define FIRST_CACHE_BYTES (24 << 10)

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  const int width = LAYER.output.width;
  const int channel_bytes = LAYER.window.height * (SPAN * element_size(LAYER.input.element) +
                                                   GROUP_WIDTH * WINDOW_WIDTH * sizeof(float));
  const int channels = job->end_channel - job->first_channel;
  const int chunk =
      ROUND_UP(DIVIDE_UP(channels, DIVIDE_UP(channels * channel_bytes, FIRST_CACHE_BYTES)), 16);
  for (int first = job->first; first < job->end;) {
    const Cell line = cell_at(LAYER.output, first, 1);
    const int rows = min(min((job->end - first) / width, LAYER.output.height - line.y), STRIP_ROWS);
    for (int channel = job->first_channel; channel < job->end_channel; channel += chunk) {
      // The last tile of a row overlaps the one before it.
      for (int x = 0; x < width; x += COLUMNS) {
        for (int y = line.y; y < line.y + rows; ++y) {
          run_tile(sizes, job, buffers, (Cell){line.image, y, max(min(x, width - COLUMNS), 0)},
                   channel, min(channel + chunk, job->end_channel));
        }
      }
    }
    first += rows * width;
  }
}
