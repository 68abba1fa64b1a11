// Reshapes, transposes and slices. With both tensors counted as [channel][y][x], output value
// `step` is input value SOURCE_INDEX, an expression of `step`.
#include "layers/simple_layer.h"

INLINE Floats gathered_at(global const void* input, Cell cell, int channel) {
  const uint pixels = INPUT.height * INPUT.width;
  float lanes[VECTOR_WIDTH];
  for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    const uint own = min(channel + lane, OUTPUT.channels - 1);
    const uint step = (own * OUTPUT.height + cell.y) * OUTPUT.width + cell.x;
    const uint index = SOURCE_INDEX;
    const Cell source = {cell.image, index % pixels / INPUT.width, index % INPUT.width};
    lanes[lane] = one_real_at(INPUT, input, source, index / pixels);
  }
  return WIDE(vload)(0, lanes);
}

kernel WORK_GROUP(GROUP_SIZE) void rearrange(LAYER_PARAMETERS) {
  STORE_OWN_VECTORS(gathered_at(input, cell, channel))
}
