// What all convolution kernels share: the layer's description, its sums, and the epilogue.
#include "base/window.h"

typedef struct {
  Tensor input, residual, output;
  Window window;
  int has_residual, pooled;
  float low, high;       // The clamp, quantised as the output is.
  float residual_scale;  // From the residual's scale to the output's.
} Convolution;

// Integer sums are over raw bytes, with the zero point for padding; the epilogue takes it out.
#if INTEGER
typedef int Sum;
typedef Ints Sums;
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#else
typedef float Sum;
typedef Floats Sums;
#define MULTIPLY_ADD(a, b, sum) fma(a, b, sum)
#endif

INLINE Sums load_input(Tensor input, global const void* data, uint offset) {
#if INTEGER
  return WIDE(convert_int)(*(global const WIDE(uchar)*)((global const uchar*)data + offset));
#else
  return load(input.element, data, offset);
#endif
}

INLINE Sums load_weights(Tensor input, global const void* weights, uint offset) {
#if INTEGER
  return WIDE(convert_int)(*(global const WIDE(char)*)((global const char*)weights + offset));
#else
  return load(input.element, weights, offset);
#endif
}

// How many window positions make one output cell.
INLINE int corner_count(Convolution layer) { return layer.pooled ? 4 : 1; }

INLINE Cell corner_of(Convolution layer, Cell cell, int corner) {
  const Cell position = {cell.image, 2 * cell.y + corner / 2, 2 * cell.x + corner % 2};
  return layer.pooled ? position : cell;
}

// The taps that matter to a tile whose cells all share the pixel of `cell`.
INLINE Taps taps_of_pixel(Convolution layer, Cell cell) {
  if (layer.pooled || layer.input.zero_point != 0) return all_taps(layer.window);
  return taps_inside(layer.window, layer.input, cell);
}

// What a vector of channels adds to its sums. In memory, each member is an array of its own.
typedef struct {
  Floats bias, scale;
  Ints sum_offset;
} ChannelParameters;

INLINE ChannelParameters load_parameters(Convolution layer, global const float* arrays,
                                         int channel) {
  const int stored = layer.output.stored_channels;
  ChannelParameters parameters = {*(global const Floats*)(arrays + channel), (Floats)1, (Ints)0};
  if (INTEGER) parameters.scale = *(global const Floats*)(arrays + stored + channel);
  if (layer.input.zero_point != 0) {
    parameters.sum_offset = *(global const Ints*)(arrays + 2 * stored + channel);
  }
  return parameters;
}

// The buffers that an epilogue needs.
typedef struct {
  global const float* parameters;
  global const void* residual;
  global void* output;
  Overflow overflow;
} Destination;

// Every kernel that finishes a convolution takes these first.
#define CONVOLUTION_PARAMETERS                                                \
  global const void *input, global const void *residual, global void *output, \
      global const float *parameters, global int *first_overflow, int layer_number, int images
#define DESTINATION ((Destination){parameters, residual, output, {first_overflow, layer_number}})

// Requantises, and adds bias and residual.
INLINE Floats requantise(Convolution layer, Destination to, ChannelParameters parameters, Cell cell,
                         int channel, Sums sums) {
#if INTEGER
  const Floats values =
      fma(WIDE(convert_float)(sums + parameters.sum_offset), parameters.scale, parameters.bias);
#else
  const Floats values = sums + parameters.bias;
#endif
  if (!layer.has_residual) return values;
  const Floats residual =
      load(layer.residual.element, to.residual, offset_of(layer.residual, cell, channel));
  return fma(residual - layer.residual.zero_point, (Floats)layer.residual_scale, values);
}

// The whole epilogue. All of it keeps order, so callers pool the sums first.
INLINE void finish(Convolution layer, Destination to, Cell cell, int channel, Sums sums) {
  if (channel >= layer.output.stored_channels) return;
  const Floats values =
      requantise(layer, to, load_parameters(layer, to.parameters, channel), cell, channel, sums);
  store(layer.output.element, to.output, offset_of(layer.output, cell, channel),
        clamp_to(values, layer.low, layer.high), to.overflow);
}
