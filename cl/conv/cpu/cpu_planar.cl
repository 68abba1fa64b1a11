// A convolution of stride 1 from planar floats to planar floats, with its vectors along the rows.
// One index is a tile of VECTORS vectors of one output row, for all output channels.
//
//   terms[channel][tap]  the tile's inputs, read once
//   weights              [panel][term][PANEL], after PANEL biases for each panel
//
// A pointwise layer's whole map is given as one row.
#include "base/tensor.h"

#define TILE (VECTORS * VECTOR_WIDTH)
#define TILES_IN_ROW DIVIDE_UP(OUTPUT_WIDTH, TILE)
#define TERMS (INPUTS * WINDOW_HEIGHT * WINDOW_WIDTH)
#define FOR_SUMS(output, vector)                        \
  UNROLL for (int output = 0; output < PANEL; ++output) \
      UNROLL for (int vector = 0; vector < VECTORS; ++vector)

INLINE void read_run(Sizes sizes, Floats run[VECTORS], global const float* plane, int y, int x) {
  const bool is_in_map = (uint)y < INPUT_HEIGHT;
  global const float* row = plane + (is_in_map ? (size_t)y * INPUT_WIDTH : 0);
  if (is_in_map && x >= 0 && x + TILE <= INPUT_WIDTH) {
    UNROLL for (int vector = 0; vector < VECTORS; ++vector) run[vector] =
        WIDE(vload)(vector, row + x);
    return;
  }
  float values[TILE];
  for (int at = 0; at < TILE; ++at)
    values[at] = is_in_map && (uint)(x + at) < INPUT_WIDTH ? row[x + at] : 0;
  UNROLL for (int vector = 0; vector < VECTORS; ++vector) run[vector] = WIDE(vload)(vector, values);
}

INLINE void write_run(Sizes sizes, const Floats run[VECTORS], global float* row, int x) {
  if (x + TILE <= OUTPUT_WIDTH) {
    UNROLL for (int vector = 0; vector < VECTORS; ++vector)
        WIDE(vstore)(run[vector], vector, row + x);
    return;
  }
  float values[TILE];
  UNROLL for (int vector = 0; vector < VECTORS; ++vector) WIDE(vstore)(run[vector], vector, values);
  for (int at = 0; x + at < OUTPUT_WIDTH; ++at) row[x + at] = values[at];
}

kernel WORK_GROUP(1) void convolve(global const float* restrict input,
                                   global float* restrict result,
                                   global const float* restrict weights, int images,
                                   SizeTable table) {
  const Sizes sizes = table.at;
  FOR_OWN_INDICES(index, images * OUTPUT_HEIGHT * TILES_IN_ROW) {
    const size_t image = index / (OUTPUT_HEIGHT * TILES_IN_ROW);
    const int y = index / TILES_IN_ROW % OUTPUT_HEIGHT;
    const int x = index % TILES_IN_ROW * TILE;
    Floats terms[TERMS][VECTORS];
    for (int term = 0; term < TERMS; ++term) {
      const int channel = term / (WINDOW_HEIGHT * WINDOW_WIDTH);
      read_run(sizes, terms[term], input + (image * INPUTS + channel) * INPUT_HEIGHT * INPUT_WIDTH,
               y - PAD_TOP + term / WINDOW_WIDTH % WINDOW_HEIGHT * DILATION_Y,
               x - PAD_LEFT + term % WINDOW_WIDTH * DILATION_X);
    }
    for (int first = 0; first < OUTPUTS; first += PANEL) {
      global const float* panel = weights + first * (1 + TERMS);
      Floats sums[PANEL][VECTORS];
      FOR_SUMS(output, vector) sums[output][vector] = panel[output];
      for (int term = 0; term < TERMS; ++term) {
        FOR_SUMS(output, vector) {
          sums[output][vector] =
              fast_fma(terms[term][vector], (Floats)panel[(1 + term) * PANEL + output],
                       sums[output][vector]);
        }
      }
      FOR_SUMS(output, vector) sums[output][vector] = clamp_to(sums[output][vector], LOW, HIGH);
      UNROLL for (int output = 0; output < PANEL; ++output) {
        if (first + output >= OUTPUTS) break;
        write_run(sizes, sums[output],
                  result + ((image * OUTPUTS + first + output) * OUTPUT_HEIGHT + y) * OUTPUT_WIDTH,
                  x);
      }
    }
  }
}
