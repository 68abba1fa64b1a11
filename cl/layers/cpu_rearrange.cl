// On a CPU, a rearrangement in which a value's place in the input is the sum of three offsets: for
// its output channel, and for the quotient and the remainder of its pixel by LINE. The weights hold
// the first kind, the third and then the second. Nothing is converted.
//
// RUN  channels that are neighbours in the input too, and share an offset: 1, or at least a vector
#include "layers/cpu_layer.h"

// Pixels that share the reading of a channel's offset.
#define TOGETHER 4

typedef struct {
  Word words[VECTOR_WIDTH];
} Words;

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  const int runs = OUTPUT.channels / RUN;
  global const int* by_run = (global const int*)job->weights;
  global const int *by_column = by_run + runs, *by_line = by_column + LINE;
  const int pixels = OUTPUT.height * OUTPUT.width;
  const Tensor lines = {.height = pixels / LINE, .width = LINE};
  Cell cell = cell_at(lines, job->first, 1);
  for (int first = job->first; first < job->end; first += TOGETHER) {
    global const Word* from[TOGETHER];
    global Word* to[TOGETHER];
    UNROLL for (int row = 0; row < TOGETHER; ++row) {
      from[row] = (global const Word*)pixel_at(INPUT, buffers.tensors[0], (Cell){cell.image}) +
                  (by_line[cell.y] + by_column[cell.x]);
      to[row] =
          (global Word*)buffers.output + (size_t)min(first + row, job->end - 1) * OUTPUT.pitch;
      clear_padding(OUTPUT, (Bytes)to[row], OUTPUT.channels & -VECTOR_WIDTH);
      if (first + row + 1 < job->end) cell = next_cell(lines, cell);
    }
    NO_UNROLL for (long channel = 0; RUN == 1 && channel < runs; ++channel) {
      const int source = by_run[channel];
      UNROLL for (int row = 0; row < TOGETHER; ++row) to[row][channel] = from[row][source];
    }
    NO_UNROLL for (long run = 0; RUN > 1 && run < runs; ++run) {
      NO_UNROLL for (long next = 0; next < RUN; next += VECTOR_WIDTH) {
        const long within = min(next, (long)RUN - VECTOR_WIDTH);  // The last may overlap.
        const long channel = run * RUN + within, source = by_run[run] + within;
        UNROLL for (int row = 0; row < TOGETHER; ++row) {
          *(global Words*)(to[row] + channel) = *(global const Words*)(from[row] + source);
        }
      }
    }
  }
}
