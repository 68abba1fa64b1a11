// The clamped sum of two tensors of one shape and layout. One index is a vector of values.
#include "tensor.h"

kernel WORK_GROUP(GROUP_SIZE) void add(global const void* left, global const void* right,
                                       global void* output, global int* first_overflow,
                                       int layer_number, int images) {
  FOR_OWN_INDICES(index, cell_count(OUTPUT, images, 1) * (OUTPUT.stored_channels / VECTOR_WIDTH)) {
    const uint offset = index * VECTOR_WIDTH;
    const Floats sum = REAL_OF(LEFT, load(LEFT.element, left, offset)) +
                       REAL_OF(RIGHT, load(RIGHT.element, right, offset));
    store(OUTPUT.element, output, offset, LEVEL_OF(OUTPUT, clamp_to(sum, LOW, HIGH)),
          (Overflow){first_overflow, layer_number});
  }
}
