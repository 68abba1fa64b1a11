// What the element-wise lists that the host writes are made of. Mirrors ops/base/elementwise.hpp.
//
// AND_OPERAND_PARAMETERS  a kernel parameter for each of the layer's inputs after the first
// AND_OPERANDS            where each of those starts
// INPUT_DATA              where the first input starts
// STAGED_PARAMETERS       the kernel copies its parameters to local memory, and tells Buffers where
// APPROXIMATE             the result is stored in so few bits that a GPU's quick functions serve
#include "base/tensor.h"

// What every layer's kernel takes first. Its output starts `output_offset` bytes into a buffer.
// With `restrict`, an epilogue's loads need not wait for the stores before them.
#define LAYER_PARAMETERS                                                                          \
  global const void *restrict input AND_OPERAND_PARAMETERS, global uchar *restrict output_buffer, \
      int output_offset, global int *first_overflow, int layer_number, int images, SizeTable table

#define OUTPUT_DATA (output_buffer + output_offset)

#if STAGED_PARAMETERS
#define PARAMETER_SPACE local
#define UNLESS_STAGED(parameters) 0
#else
#define PARAMETER_SPACE global
#define UNLESS_STAGED(parameters) parameters
#endif

typedef struct {
  global const void* tensors[4];  // The layer's inputs.
  global void* output;
  PARAMETER_SPACE const float* parameters;
  Overflow overflow;
  int at_cell;  // Unless it is 0, the input whose pointer has been moved to the cell at hand.
} Buffers;

// In a kernel that has LAYER_PARAMETERS and `parameters`.
#define BUFFERS                         \
  ((Buffers){{INPUT_DATA AND_OPERANDS}, \
             OUTPUT_DATA,               \
             UNLESS_STAGED(parameters), \
             {first_overflow, layer_number}})

// Stored values, with the tensor's axes of size 1 repeated.
INLINE Floats broadcast_at(Tensor tensor, global const void* data, Cell cell, int channel) {
  const Cell own = {cell.image, tensor.height > 1 ? cell.y : 0, tensor.width > 1 ? cell.x : 0};
  if (tensor.channels == 1) return load_one(tensor.element, data, offset_of(tensor, own, 0));
  return load(tensor.element, data, offset_of(tensor, own, channel));
}

// A kernel that has loaded an operand ahead of its use defines this itself.
#define OPERAND_AT(buffers, index, tensor, cell, channel)          \
  ((index) > 0 && (index) == (buffers).at_cell                     \
       ? load((tensor).element, (buffers).tensors[index], channel) \
       : broadcast_at(tensor, (buffers).tensors[index], cell, channel))

// Padding channels become zero: convolutions multiply them, so they must stay finite.
INLINE Floats without_padding(Tensor tensor, int channel, Floats values) {
  if (!ON_CPU && tensor.channels == tensor.stored_channels) return values;
  return channel + lane_numbers() < tensor.channels ? values : (Floats)0;
}

// As broadcast_at(), of floats among the parameters.
INLINE Floats parameter_at(Tensor tensor, PARAMETER_SPACE const float* data, Cell cell,
                           int channel) {
  const Cell own = {cell.image, tensor.height > 1 ? cell.y : 0, tensor.width > 1 ? cell.x : 0};
  if (tensor.channels == 1) return data[offset_of(tensor, own, 0)];
  return *(PARAMETER_SPACE const Floats*)(data + offset_of(tensor, own, channel));
}

// `constants` holds the weights as its first image and the bias as its second.
INLINE Floats scaled(Floats x, Tensor constants, PARAMETER_SPACE const float* data, Cell cell,
                     int channel) {
  return fast_fma(x, parameter_at(constants, data, (Cell){0, cell.y, cell.x}, channel),
                  parameter_at(constants, data, (Cell){1, cell.y, cell.x}, channel));
}

INLINE Floats leaky_relu(Floats x, float slope) { return x < 0 ? slope * x : x; }

// A CPU's driver calls a library for exp2(), which costs more than the sum before it. The
// polynomial is a minimax fit between -1/2 and 1/2, within 1e-7 of the value.
INLINE Floats power_of_two(Floats x) {
  if (!ON_CPU) return APPROXIMATE ? native_exp2(x) : exp2(x);
  x = clamp_to(x, -127, 128);
  const Floats exponent = x + (ROUNDING_BIAS + 127);
  const Floats rest = x - (exponent - (ROUNDING_BIAS + 127));
  // In Estrin's order, since an epilogue waits for its longest chain.
  const Floats square = rest * rest;
  const Floats high = fast_fma(rest, (Floats)0.00132647273f, (Floats)0.00967151305f);
  const Floats middle = fast_fma(rest, (Floats)0.0555073375f, (Floats)0.240222421f);
  const Floats low = fast_fma(rest, (Floats)0.693146978f, (Floats)1);
  const Floats sum = fast_fma(fast_fma(high, square, middle), square, low);
  return sum * WIDE(as_float)(WIDE(as_uint)(exponent) << 23);
}

INLINE Floats sigmoid(Floats x) {
  if (ON_CPU) return 1 / (1 + power_of_two(x * -M_LOG2E_F));
  return APPROXIMATE ? native_recip(1 + native_exp(-x)) : 1 / (1 + exp(-x));
}

INLINE Floats hard_swish(Floats x) { return x * clamp_to(x * (1.0f / 6) + 0.5f, 0, 1); }

// OpenCL lets a quotient or a root be a few bits off, and on GPUs they are. One step of Newton's
// makes a whole result whole. Zeros and infinities need none, and it would spoil them.
INLINE Floats refined(Floats rough, Floats correction) {
  return isfinite(correction) && correction != 0 ? rough + correction : rough;
}

INLINE Floats divided(Floats a, Floats b) {
  const Floats rough = a / b;
  return ON_CPU ? rough : refined(rough, native_divide(fma(-rough, b, a), b));
}

INLINE Floats square_root(Floats x) {
  const Floats rough = sqrt(x);
  return ON_CPU ? rough : refined(rough, native_divide(fma(-rough, rough, x), 2 * rough));
}

INLINE Floats reciprocal(Floats x) { return divided(1, x); }

// x Φ(x) = x / 2 + |x| (1/2 - Φ(-|x|)). The polynomials are minimax fits to log2 Φ(-|x|), which
// leave the result within 7e-7 and 2e-7. Past 6, Φ(-|x|) is lost in the rounding.
INLINE Floats gelu(Floats x) {
  const Floats a = fmin(fabs(x), 6.0f);
#if APPROXIMATE
  Floats sum = (-0.000491614998f * a + 0.0072239052f) * a - 0.0522095016f;
  sum = (sum * a - 0.459531756f) * a - 1.15102275f;
#else
  Floats sum = (5.00746829e-06f * a - 2.0895106e-05f) * a - 0.000540740457f;
  sum = (((sum * a + 0.00759577484f) * a - 0.0528657116f) * a - 0.459088103f) * a - 1.15111821f;
#endif
  return fast_fma(fabs(x), 0.5f - power_of_two(sum * a - 1), 0.5f * x);
}

INLINE Floats gelu_tanh(Floats x) { return x * sigmoid(x * (1.59576912f + 0.0713548163f * x * x)); }

// tanh(softplus(x)) = n / (n + 2), with n = e^x (e^x + 2). From 20 on that is 1.
INLINE Floats mish(Floats x) {
  const Floats grown = power_of_two(fmin(x, 20.0f) * M_LOG2E_F);
  const Floats n = grown * (grown + 2);
  return x * (n / (n + 2));
}

INLINE Floats elu(Floats x, float alpha) { return x < 0 ? alpha * expm1(x) : x; }

INLINE Floats softplus(Floats x) { return LARGER(x, (Floats)0) + log1p(exp(-fabs(x))); }

INLINE Floats power(Floats x, float exponent) {
  if (exponent == 0.5f) return isinf(x) ? fabs(x) : square_root(x) + 0.0f;
  if (exponent == -1) return reciprocal(x);
  return exponent == 2 ? x * x : exponent == 3 ? x * x * x : pow(x, (Floats)exponent);
}

INLINE Floats signum(Floats x) { return x == x ? sign(x) : x; }

INLINE Floats quantise(Floats x, float spacing) { return rint(divided(x, spacing)) * spacing; }

// The half keeps a division that is a little off from crossing a whole number. A large number has
// no room for it.
INLINE Floats quotient(Floats a, Floats b) {
  return trunc(divided(fabs(a) < 0x1p22f ? a + copysign((Floats)0.5f, a) : a, b)) + 0.0f;
}

INLINE Floats maximum(Floats a, Floats b) { return b == b ? LARGER(a, b) : b; }

INLINE Floats minimum(Floats a, Floats b) { return b == b ? SMALLER(a, b) : b; }

INLINE Floats one_where(Ints holds) { return holds ? (Floats)1 : (Floats)0; }

INLINE Floats masked(Floats x, Floats mask) { return mask != 0 ? x : (Floats)0; }

INLINE Floats chosen(Floats condition, Floats a, Floats b) { return condition != 0 ? a : b; }

INLINE Floats replace_nan(Floats x, float value) { return x == x ? x : (Floats)value; }

INLINE Floats to_half(Floats x) {
  WIDE(ushort) bits;
  WIDE(vstorea_half)(x, 0, (half*)&bits);
  return from_halves(F16, bits);
}

INLINE Floats to_bfloat16(Floats x) { return WIDE(as_float)(round_off(x, 16)); }

// Of a whole number. Every step is exact.
INLINE Floats low_bits(Floats x, float bits, bool is_signed) {
  const float modulus = as_float((127 + (int)bits) << 23);
  const Floats rest = x - modulus * rint(x * as_float((127 - (int)bits) << 23));
  if (is_signed) return rest == 0.5f * modulus ? -rest : rest;
  return rest < 0 ? rest + modulus : rest;
}
