// The channels of INPUT, then those of SECOND.
#include "layers/simple_layer.h"

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  global const void *input = buffers.tensors[0], *second = buffers.tensors[1];
  if (channel + VECTOR_WIDTH <= INPUT.channels) return real_at(INPUT, input, cell, channel);
  if (INPUT.channels % VECTOR_WIDTH == 0) {
    const int last_vector = SECOND.stored_channels - VECTOR_WIDTH;
    return real_at(SECOND, second, cell, min(channel - INPUT.channels, last_vector));
  }
  float lanes[VECTOR_WIDTH];
  if (channel >= INPUT.channels && channel + VECTOR_WIDTH <= OUTPUT.channels) {
    // A compiler makes one unaligned load of these.
    global const uchar* first =
        (global const uchar*)second +
        (size_t)offset_of(SECOND, cell, channel - INPUT.channels) * element_size(SECOND.element);
    UNROLL for (int lane = 0; lane < VECTOR_WIDTH; ++lane) lanes[lane] =
        load_one(SECOND.element, first, lane);
    return DEQUANTISE(SECOND, WIDE(vload)(0, lanes));
  }
  for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    const int own = min(channel + lane, OUTPUT.channels - 1);
    lanes[lane] = own < INPUT.channels ? one_real_at(INPUT, input, cell, own)
                                       : one_real_at(SECOND, second, cell, own - INPUT.channels);
  }
  return WIDE(vload)(0, lanes);
}
