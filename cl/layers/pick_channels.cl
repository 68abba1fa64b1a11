// A rearrangement that leaves every pixel in its place, such as a shuffle. Its parameters are ints:
// the input channel for each that is stored.
#include "layers/simple_layer.h"

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  global const int* picked = (global const int*)buffers.parameters + channel;
  global const uchar* pixel = (global const uchar*)buffers.tensors[0] +
                              (size_t)offset_of(INPUT, cell, 0) * element_size(INPUT.element);
  float lanes[VECTOR_WIDTH];
  UNROLL for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    lanes[lane] = load_one(INPUT.element, pixel, picked[lane]);
  }
  return DEQUANTISE(INPUT, WIDE(vload)(0, lanes));
}
