// Reshapes, transposes and slices. With both tensors counted as [channel][y][x], output value
// `step` is input value SOURCE_INDEX(step).
//
// MOVES_VECTORS  channels that are neighbours in a vector stay so
#include "layers/simple_layer.h"

INLINE uint source_of(Cell cell, uint channel) {
  const uint step = (channel * OUTPUT.height + cell.y) * OUTPUT.width + cell.x;
  return offset_of_index(INPUT, cell.image, SOURCE_INDEX(step));
}

INLINE Floats gathered_at(global const void* input, Cell cell, int channel) {
  if (channel >= OUTPUT.channels) return 0;
  if (MOVES_VECTORS) return DEQUANTISE(INPUT, load(INPUT.element, input, source_of(cell, channel)));
  float lanes[VECTOR_WIDTH];
  for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    const uint offset = source_of(cell, min(channel + lane, OUTPUT.channels - 1));
    lanes[lane] = DEQUANTISE(INPUT, load_one(INPUT.element, input, offset));
  }
  return WIDE(vload)(0, lanes);
}

kernel WORK_GROUP(GROUP_SIZE) void rearrange(LAYER_PARAMETERS) {
  STORE_OWN_VECTORS(gathered_at(input, cell, channel))
}
