// A rearrangement that leaves every pixel in its place, such as a shuffle. `picked` has the input
// channel for each that is stored.
#include "layers/simple_layer.h"

INLINE Floats picked_at(global const void* input, global const int* picked, Cell cell) {
  global const uchar* pixel =
      (global const uchar*)input + (size_t)offset_of(INPUT, cell, 0) * element_size(INPUT.element);
  float lanes[VECTOR_WIDTH];
  UNROLL for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    lanes[lane] = load_one(INPUT.element, pixel, picked[lane]);
  }
  return DEQUANTISE(INPUT, WIDE(vload)(0, lanes));
}

kernel WORK_GROUP(GROUP_SIZE) void pick_channels(LAYER_PARAMETERS, global const int* picked) {
  STORE_OWN_VECTORS(picked_at(input, picked + channel, cell))
}
