// What the kernels of this folder share. Mirrors ops/indexing/values.hpp. Most make one value at a
// time: their VECTOR_WIDTH is 1.
//
// INPUT_1, INPUT_2  the inputs after INPUT
// CHECKED           a result that its type does not hold stops the run
#include "layers/simple_layer.h"

// Why a run stops. Mirrors ops/base/stops.hpp.
enum { PAST_HALF, PAST_INTEGER, PAST_FLOAT, ZERO_DIVISOR, BAD_INDEX, OTHER_LENGTH };

INLINE int stop(Overflow overflow, int cause) {
  overflow.layer += cause << 16;
  report(overflow);
  return 0;
}

INLINE float real_at_offset(Tensor tensor, global const void* data, uint offset) {
  return DEQUANTISE(tensor,
                    converted_one(tensor.element, F32, load_one(tensor.element, data, offset)));
}

INLINE int integer_at_offset(Tensor tensor, global const void* data, uint offset) {
  if (tensor.element == I32) return ((global const int*)data)[offset];
  return convert_int_sat_rte(real_at_offset(tensor, data, offset));
}

INLINE int integer_at(Tensor tensor, global const void* data, Cell cell, int channel) {
  return integer_at_offset(tensor, data, offset_of(tensor, cell, channel));
}

// Counts an image's values as [channel][y][x].
INLINE uint index_of(Tensor tensor, Cell cell, uint channel) {
  return (channel * tensor.height + cell.y) * tensor.width + cell.x;
}

// As the bits of a float, which is how integers are stored.
INLINE float narrowed(long whole, Overflow overflow) {
  if (CHECKED && whole != (int)whole) stop(overflow, PAST_INTEGER);
  return as_float((uint)whole);
}

// Of two numbers that are at most just past an int's range, and likewise itself.
INLINE long bounded_product(long a, long b) {
  return CHECKED ? clamp(a * b, INT_MIN - 1L, INT_MAX + 2L) : (long)(int)(a * b);
}
