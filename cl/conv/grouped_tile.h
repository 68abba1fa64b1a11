// Any convolution, grouped and depthwise ones above all, as an implicit product of small tiles.
// Channels-last in and out. Weights are [vector of outputs][tap][input in its group][lane].
// One index is a tile in registers: one vector of output channels of ROWS cells side by side.
// The file that includes this defines WEIGHT_BYTES, factors_at() and finish_vector().
#include "conv/convolution.h"

#define GROUPS (LAYER.output.channels / GROUP_OUTPUTS)
#define DEPTHWISE (GROUP_INPUTS == 1 && GROUP_OUTPUTS == 1)
#define FOR_ROWS(row) UNROLL for (int row = 0; row < ROWS; ++row)

typedef global const uchar* Bytes;

// The cells under one tap of a tile, and where their channels are.
typedef struct {
  Cell cells[ROWS];
  Bytes pixels[ROWS];
} Sources;

INLINE Sums vector_at(Sizes sizes, const Sources* sources, Buffers buffers, int row, int channel) {
  const Cell cell = sources->cells[row];
  Sums values = load_input(LAYER.input, sources->pixels[row], channel);
  if (HAS_PROLOGUE && contains(LAYER.input, cell.y, cell.x))
    PROLOGUE(values, buffers, cell, channel)
  return values;
}

INLINE Sum value_at(Sizes sizes, const Sources* sources, Buffers buffers, int row, int channel) {
  if (!HAS_PROLOGUE) return load_one(LAYER.input.element, sources->pixels[row], channel);
  Sum lanes[VECTOR_WIDTH];
  WIDE(vstore)
  (vector_at(sizes, sources, buffers, row, channel / VECTOR_WIDTH * VECTOR_WIDTH), 0, lanes);
  return lanes[channel % VECTOR_WIDTH];
}

// Each group that has lanes in the vector takes a turn, and leaves the other lanes as they are.
INLINE void add_groups(Sizes sizes, Sums sums[ROWS], const Sources* sources, Buffers buffers,
                       Bytes weights, int channel) {
  const Ints lane_groups = (channel + lane_numbers()) / GROUP_OUTPUTS;
  const int last_group = min((channel + VECTOR_WIDTH - 1) / GROUP_OUTPUTS, GROUPS - 1);
  for (int group = channel / GROUP_OUTPUTS; group <= last_group; ++group) {
    const Ints own = GROUP_OUTPUTS % VECTOR_WIDTH == 0 ? (Ints)-1 : lane_groups == group;
    for (int depth = 0; depth < GROUP_INPUTS; ++depth) {
      const Sums factors = factors_at(sizes, weights, depth * VECTOR_WIDTH);
      FOR_ROWS(row) {
        const Sum value = value_at(sizes, sources, buffers, row, group * GROUP_INPUTS + depth);
        const Sums grown = MULTIPLY_ADD((Sums)value, factors, sums[row]);
        sums[row] = own ? grown : sums[row];
      }
    }
  }
}

INLINE void multiply_tile(Sizes sizes, Sums sums[ROWS], Buffers buffers, Bytes padding,
                          Bytes weights, Cell first, int corner, int channel) {
  const int bytes = element_size(LAYER.input.element);
  Bytes input = buffers.tensors[0];
  FOR_ROWS(row) sums[row] = 0;
  for (int y = 0; y < LAYER.window.height; ++y) {
    for (int x = 0; x < LAYER.window.width;
         ++x, weights += GROUP_INPUTS * VECTOR_WIDTH * WEIGHT_BYTES) {
      Sources sources;
      FOR_ROWS(row) {
        const Cell position = corner_of(LAYER, (Cell){first.image, first.y, first.x + row}, corner);
        const Cell cell = under_tap(LAYER.window, position, y, x);
        sources.cells[row] = cell;
        sources.pixels[row] = contains(LAYER.input, cell.y, cell.x)
                                  ? input + (size_t)offset_of(LAYER.input, cell, 0) * bytes
                                  : padding;
      }
      if (DEPTHWISE) {
        const Sums factors = factors_at(sizes, weights, 0);
        FOR_ROWS(row)
        sums[row] =
            MULTIPLY_ADD(vector_at(sizes, &sources, buffers, row, channel), factors, sums[row]);
      } else {
        add_groups(sizes, sums, &sources, buffers, weights, channel);
      }
    }
  }
}

kernel WORK_GROUP(GROUP_SIZE) void convolve(CONVOLUTION_PARAMETERS, Bytes weights, Bytes padding) {
  const Sizes sizes = table.at;
  const uint vectors = LAYER.output.stored_channels / VECTOR_WIDTH;
  const uint tiles_across = DIVIDE_UP(LAYER.output.width, ROWS);
  const size_t channel_bytes =
      (size_t)LAYER.window.height * LAYER.window.width * GROUP_INPUTS * WEIGHT_BYTES;
  FOR_OWN_INDICES(index, images * LAYER.output.height * tiles_across * vectors) {
    const int channel = index % vectors * VECTOR_WIDTH;
    const uint line = index / vectors / tiles_across;
    const Cell first = {line / LAYER.output.height, line % LAYER.output.height,
                        index / vectors % tiles_across * ROWS};
    Sums best[ROWS];
#pragma unroll 1
    for (int corner = 0; corner < corner_count(LAYER); ++corner) {
      Sums sums[ROWS];
      multiply_tile(sizes, sums, BUFFERS, padding, weights + channel * channel_bytes, first, corner,
                    channel);
      FOR_ROWS(row) best[row] = corner == 0 ? sums[row] : POOLED(best[row], sums[row]);
    }
    FOR_ROWS(row) {
      const Cell cell = {first.image, first.y, first.x + row};
      if (cell.x < LAYER.output.width) finish_vector(sizes, BUFFERS, cell, channel, best[row]);
    }
  }
}
