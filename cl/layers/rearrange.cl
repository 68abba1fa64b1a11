// Reshapes, transposes and slices. With both tensors counted as [channel][y][x], output value
// `place` is input value SOURCE_INDEX(place).
//
// MOVES_VECTORS  channels that are neighbours in a vector stay so
#include "layers/simple_layer.h"

#define SOURCE_OF(cell, channel)     \
  offset_of_index(INPUT, cell.image, \
                  SOURCE_INDEX(((uint)(channel)*OUTPUT.height + cell.y) * OUTPUT.width + cell.x))

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  global const void* input = buffers.tensors[0];
  if (channel >= OUTPUT.channels) return 0;
  if (MOVES_VECTORS) return DEQUANTISE(INPUT, load(INPUT.element, input, SOURCE_OF(cell, channel)));
  float lanes[VECTOR_WIDTH];
  for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    const uint offset = SOURCE_OF(cell, min(channel + lane, OUTPUT.channels - 1));
    lanes[lane] = DEQUANTISE(INPUT, load_one(INPUT.element, input, offset));
  }
  return WIDE(vload)(0, lanes);
}
