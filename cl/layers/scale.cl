// INPUT * weights + bias, with axes of size 1 repeated. TERMS holds the weights as its first image
// and the bias as its second.
#include "layers/simple_layer.h"

INLINE Floats scaled_at(global const void* input, global const float* terms, Cell cell,
                        int channel) {
  return fma(broadcast_at(INPUT, input, cell, channel),
             broadcast_at(TERMS, terms, (Cell){0, cell.y, cell.x}, channel),
             broadcast_at(TERMS, terms, (Cell){1, cell.y, cell.x}, channel));
}

kernel WORK_GROUP(GROUP_SIZE) void scale(SIMPLE_PARAMETERS, global const float* terms) {
  STORE_OWN_VECTORS(scaled_at(input, terms, cell, channel))
}
