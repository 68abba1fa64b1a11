// What the element-wise lists that the host writes are made of. Mirrors ops/base/elementwise.hpp.
//
// AND_OPERAND_PARAMETERS  a kernel parameter for each of the layer's inputs after the first
// AND_OPERANDS            their names
// APPROXIMATE             the result is stored in so few bits that a GPU's quick functions serve
#include "base/tensor.h"

// What every layer's kernel takes first. Its output starts `output_offset` bytes into a buffer.
// With `restrict`, an epilogue's loads need not wait for the stores before them.
#define LAYER_PARAMETERS                                                                          \
  global const void *restrict input AND_OPERAND_PARAMETERS, global uchar *restrict output_buffer, \
      int output_offset, global int *first_overflow, int layer_number, int images

#define OUTPUT_DATA (output_buffer + output_offset)

typedef struct {
  global const void* tensors[4];  // The layer's inputs.
  global void* output;
  global const float* parameters;
  Overflow overflow;
} Buffers;

// In a kernel that has LAYER_PARAMETERS and `parameters`.
#define BUFFERS \
  ((Buffers){{input AND_OPERANDS}, OUTPUT_DATA, parameters, {first_overflow, layer_number}})

// Stored values, with the tensor's axes of size 1 repeated.
INLINE Floats broadcast_at(Tensor tensor, global const void* data, Cell cell, int channel) {
  const Cell own = {cell.image, tensor.height > 1 ? cell.y : 0, tensor.width > 1 ? cell.x : 0};
  if (tensor.channels == 1) return load_one(tensor.element, data, offset_of(tensor, own, 0));
  return load(tensor.element, data, offset_of(tensor, own, channel));
}

// A kernel that has loaded an operand ahead of its use defines this itself.
#define OPERAND_AT(buffers, index, tensor, cell, channel) \
  broadcast_at(tensor, (buffers).tensors[index], cell, channel)

// Padding channels become zero: convolutions multiply them, so they must stay finite.
INLINE Floats without_padding(Tensor tensor, int channel, Floats values) {
  if (tensor.channels == tensor.stored_channels) return values;
  return channel + lane_numbers() < tensor.channels ? values : (Floats)0;
}

// `constants` holds the weights as its first image and the bias as its second.
INLINE Floats scaled(Floats x, Tensor constants, global const float* data, Cell cell, int channel) {
  return fma(x, broadcast_at(constants, data, (Cell){0, cell.y, cell.x}, channel),
             broadcast_at(constants, data, (Cell){1, cell.y, cell.x}, channel));
}

INLINE Floats leaky_relu(Floats x, float slope) { return x < 0 ? slope * x : x; }

INLINE Floats sigmoid(Floats x) {
  return APPROXIMATE ? native_recip(1 + native_exp(-x)) : 1 / (1 + exp(-x));
}

INLINE Floats hard_swish(Floats x) { return x * clamp_to(x * (1.0f / 6) + 0.5f, 0, 1); }

INLINE Floats reciprocal(Floats x) { return 1 / x; }
