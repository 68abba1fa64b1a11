// What the kernels of the layers other than convolution share. Mirrors ops/layers/simple_layer.hpp.
// Each makes OUTPUT, channels-last, from INPUT and perhaps SECOND. One index is a vector of
// channels of one output cell.
#include "base/elementwise.h"

#define OUTPUT_VECTORS (OUTPUT.stored_channels / VECTOR_WIDTH)

// Stores `real`, an expression of `cell` and `channel`, as each of this work-item's vectors.
// Only the first of a run takes divisions.
#define STORE_OWN_VECTORS(real)                                                                  \
  Cell cell = cell_at(OUTPUT, (uint)get_global_id(0) * RUN_LENGTH / OUTPUT_VECTORS, 1);          \
  int channel = (uint)get_global_id(0) * RUN_LENGTH % OUTPUT_VECTORS * VECTOR_WIDTH;             \
  FOR_OWN_INDICES(index, cell_count(OUTPUT, images, 1) * OUTPUT_VECTORS) {                       \
    put_real(sizes, OUTPUT_DATA, cell, channel, real, (Overflow){first_overflow, layer_number}); \
    channel += VECTOR_WIDTH;                                                                     \
    if (channel == OUTPUT.stored_channels) channel = 0, cell = next_cell(OUTPUT, cell);          \
  }

INLINE Floats real_at(Tensor tensor, global const void* data, Cell cell, int channel) {
  return DEQUANTISE(tensor, load(tensor.element, data, offset_of(tensor, cell, channel)));
}

INLINE float one_real_at(Tensor tensor, global const void* data, Cell cell, int channel) {
  return DEQUANTISE(tensor, load_one(tensor.element, data, offset_of(tensor, cell, channel)));
}

// The place of value number `index` of an image that is counted as [channel][y][x].
INLINE uint offset_of_index(Tensor tensor, int image, uint index) {
  const uint pixels = tensor.height * tensor.width;
  return offset_of(tensor, (Cell){image, 0, index % pixels}, index / pixels);
}

INLINE void put_clamped(Tensor tensor, global void* data, Cell cell, int channel, Floats real,
                        Overflow overflow) {
  real = without_padding(tensor, channel, real);
  store(tensor.element, data, offset_of(tensor, cell, channel), QUANTISE(tensor, real), overflow);
}

INLINE void put_real(Sizes sizes, global void* output, Cell cell, int channel, Floats real,
                     Overflow overflow) {
  put_clamped(OUTPUT, output, cell, channel,
              OUTPUT.element == I32 ? real : clamp_to(real, LOW, HIGH), overflow);
}
