// What the kernels of the layers other than convolution share. Mirrors ops/layers/simple_layer.hpp.
// Each makes OUTPUT, channels-last, from INPUT and perhaps SECOND. One index is a vector of
// channels of one output cell.
#include "base/tensor.h"

#define SIMPLE_PARAMETERS                                                   \
  global const void *input, global const void *second, global void *output, \
      global int *first_overflow, int layer_number, int images

#define OUTPUT_VECTORS (OUTPUT.stored_channels / VECTOR_WIDTH)

// Stores `real`, an expression of `cell` and `channel`, as each of this work-item's vectors.
#define STORE_OWN_VECTORS(real)                                                      \
  FOR_OWN_INDICES(index, cell_count(OUTPUT, images, 1) * OUTPUT_VECTORS) {           \
    const Cell cell = cell_at(OUTPUT, index / OUTPUT_VECTORS, 1);                    \
    const int channel = index % OUTPUT_VECTORS * VECTOR_WIDTH;                       \
    put_real(output, cell, channel, real, (Overflow){first_overflow, layer_number}); \
  }

INLINE Floats real_at(Tensor tensor, global const void* data, Cell cell, int channel) {
  return DEQUANTISE(tensor, load(tensor.element, data, offset_of(tensor, cell, channel)));
}

INLINE float one_real_at(Tensor tensor, global const void* data, Cell cell, int channel) {
  return DEQUANTISE(tensor, load_one(tensor.element, data, offset_of(tensor, cell, channel)));
}

// Repeats the tensor's axes of size 1.
INLINE Floats broadcast_at(Tensor tensor, global const void* data, Cell cell, int channel) {
  const Cell own = {cell.image, tensor.height > 1 ? cell.y : 0, tensor.width > 1 ? cell.x : 0};
  if (tensor.channels == 1) return one_real_at(tensor, data, own, 0);
  return real_at(tensor, data, own, channel);
}

// Unused channels become zero: convolutions multiply them, so they must stay finite.
INLINE void put_real(global void* output, Cell cell, int channel, Floats real, Overflow overflow) {
  real = clamp_to(real, LOW, HIGH);
  if (OUTPUT.channels < OUTPUT.stored_channels) {
    real = channel + lane_numbers() < OUTPUT.channels ? real : (Floats)0;
  }
  store(OUTPUT.element, output, offset_of(OUTPUT, cell, channel), QUANTISE(OUTPUT, real), overflow);
}
