// The tiles of grouped_tile.h, for bytes times weights of 16 bits.
#include "conv/convolution.h"

#define WEIGHT_BYTES 2

INLINE Sums factors_at(Sizes sizes, global const void* weights, uint offset) {
  return WIDE(convert_int)(*(global const WIDE(short)*)((global const short*)weights + offset));
}

INLINE void finish_vector(Sizes sizes, Buffers buffers, Cell cell, int channel, Sums sums) {
  finish(sizes, LAYER, buffers, cell, channel, sums);
}

#include "conv/grouped_tile.h"
