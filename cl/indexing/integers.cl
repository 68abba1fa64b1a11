// Arithmetic on integers, and the ways between them and real numbers.
//
// KIND  one of the names below
#include "indexing/values.h"

enum {
  PLUS,
  MINUS,
  TIMES,
  QUOTIENT,
  REMAINDER,
  MODULO,
  RAISE,
  GREATEST,
  LEAST,
  BITS_AND,
  BITS_OR,
  BITS_XOR,
  SAME,
  PLACE,
  EQUAL,
  LESS,
  LESS_OR_EQUAL,
  SELECT,
  TRUNCATE,
  TO_REAL
};

// With the tensor's axes of size 1 repeated.
INLINE uint operand_offset(Tensor tensor, Cell cell, int channel) {
  const Cell own = {cell.image, min(cell.y, tensor.height - 1), min(cell.x, tensor.width - 1)};
  return offset_of(tensor, own, min(channel, tensor.channels - 1));
}

// Where it is checked, a power that has grown too large stays just too large.
INLINE long whole_power(long base, int exponent, Overflow overflow) {
  if (exponent < 0 && base == 0) return stop(overflow, ZERO_DIVISOR);
  if (exponent < 0) return base == -1 && exponent % 2 == 0 ? 1 : base == 1 || base == -1 ? base : 0;
  long product = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) product = bounded_product(product, base);
    base = bounded_product(base, base);
  }
  return product;
}

INLINE long combined(int a, int b, Overflow overflow) {
  if (KIND >= QUOTIENT && KIND <= MODULO) {
    if (b == 0) return stop(overflow, ZERO_DIVISOR);
    if (b == -1) return KIND == QUOTIENT ? -(long)a : 0;
    const int rest = a % b;
    if (KIND == QUOTIENT) return a / b;
    return KIND == MODULO && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
  if (KIND == PLUS) return (long)a + b;
  if (KIND == MINUS) return (long)a - b;
  if (KIND == TIMES) return (long)a * b;
  if (KIND == RAISE) return whole_power(a, b, overflow);
  if (KIND == GREATEST) return max(a, b);
  if (KIND == LEAST) return min(a, b);
  if (KIND == BITS_AND) return a & b;
  if (KIND == BITS_OR) return a | b;
  if (KIND == BITS_XOR) return a ^ b;
  if (KIND == SAME) return a == b ? a : stop(overflow, OTHER_LENGTH);
  return a < -(long)b || a >= b ? INT_MAX : a < 0 ? a + b : a;
}

#define OPERAND(read, tensor, number) \
  read(tensor, buffers.tensors[number], operand_offset(tensor, cell, channel))

INLINE float result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  if (channel >= OUTPUT.channels) return 0;
  if (KIND == TRUNCATE) {
    const float real = OPERAND(real_at_offset, INPUT, 0);
    if (real >= -0x1p31f && real < 0x1p31f) return as_float((int)real);
    if (CHECKED) stop(buffers.overflow, PAST_INTEGER);
    return as_float(INT_MIN);
  }
  if (KIND == SELECT) {
    return as_float(OPERAND(real_at_offset, INPUT, 0) != 0
                        ? OPERAND(integer_at_offset, INPUT_1, 1)
                        : OPERAND(integer_at_offset, INPUT_2, 2));
  }
  const int a = OPERAND(integer_at_offset, INPUT, 0);
  if (KIND == TO_REAL) {
    if (CHECKED && (long)(float)a != a) stop(buffers.overflow, PAST_FLOAT);
    return a;
  }
  const int b = OPERAND(integer_at_offset, INPUT_1, 1);
  if (KIND >= EQUAL) return KIND == EQUAL ? a == b : KIND == LESS ? a < b : a <= b;
  return narrowed(combined(a, b, buffers.overflow), buffers.overflow);
}
