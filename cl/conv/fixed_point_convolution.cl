// The tiles of grouped_tile.h, wholly in integers. A weight less its zero point takes 16 bits.
// The parameters are one long for each output channel: its bias, less the input's zero point's
// share.
#include "conv/convolution.h"

#define WEIGHT_BYTES 2

typedef WIDE(long) Longs;

INLINE Sums factors_at(global const void* weights, uint offset) {
  return WIDE(convert_int)(*(global const WIDE(short)*)((global const short*)weights + offset));
}

INLINE void finish_vector(Buffers buffers, Cell cell, int channel, Sums sums) {
  const Longs total =
      WIDE(convert_long)(sums) + WIDE(vload)(0, (global const long*)buffers.parameters + channel);
  const Longs rounded = (total * MULTIPLIER + (1L << SHIFT) / 2) >> SHIFT;
  const Floats values = WIDE(convert_float)(rounded + OUTPUT_ZERO);
  store(U8, buffers.output, offset_of(LAYER.output, cell, channel),
        clamp_to(values, LAYER.low, LAYER.high), buffers.overflow);
}

#include "conv/grouped_tile.h"
