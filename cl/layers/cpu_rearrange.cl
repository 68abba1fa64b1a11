// On a CPU, a rearrangement in which a value's place in the input is the sum of two offsets: one
// for its output channel, and one for its pixel. The weights hold the first kind, then the second.
// Nothing is converted.
//
// RUN  neighbouring channels that are neighbours in the input too
#include "layers/cpu_layer.h"

// Pixels that share the reading of a channel's offset.
#define TOGETHER 4

typedef struct {
  Word words[RUN];
} Run;

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_BUFFERS(buffers);
  global const int* by_channel = (global const int*)job->weights;
  global const int* by_pixel = by_channel + OUTPUT.channels;
  Cell cell = cell_at(OUTPUT, job->first, 1);
  for (int left = job->end - job->first; left > 0; left -= TOGETHER) {
    global const Word* from[TOGETHER];
    global Word* to[TOGETHER];
    UNROLL for (int row = 0; row < TOGETHER; ++row) {
      from[row] = (global const Word*)pixel_at(INPUT, buffers.tensors[0], (Cell){cell.image}) +
                  by_pixel[cell.y * OUTPUT.width + cell.x];
      to[row] = (global Word*)pixel_at(OUTPUT, buffers.output, cell);
      clear_padding(OUTPUT, (Bytes)to[row], OUTPUT.channels & -VECTOR_WIDTH);
      if (row + 1 < left) cell = next_cell(OUTPUT, cell);
    }
    NO_UNROLL for (long channel = 0; channel < OUTPUT.channels; channel += RUN) {
      const int source = by_channel[channel];
      UNROLL for (int row = 0; row < TOGETHER; ++row) {
        *(global Run*)(to[row] + channel) = *(global const Run*)(from[row] + source);
      }
    }
  }
}
