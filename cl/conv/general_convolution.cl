// The tiles of grouped_tile.h, with the weights and the epilogue that all convolutions share.
#include "conv/convolution.h"

#define WEIGHT_BYTES element_size(LAYER.input.element)

INLINE Sums factors_at(Sizes sizes, global const void* weights, uint offset) {
  return load_weights(LAYER.input, weights, offset);
}

INLINE void finish_vector(Sizes sizes, Buffers buffers, Cell cell, int channel, Sums sums) {
  finish(sizes, LAYER, buffers, cell, channel, sums);
}

#include "conv/grouped_tile.h"
