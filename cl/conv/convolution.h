// What all convolution kernels share: the layer's description, its sums, and its two lists.
//
// LAYER         the layer, as a Convolution
// INTEGER       its input and weights are bytes, and its sums int32
// EXACT         the sums are scaled in integers, as the host's ExactScaling says
// HAS_PROLOGUE  whether PROLOGUE does anything
// PROLOGUE      replaces a vector of input values, which are floats
// EPILOGUE      turns a vector of biased sums into values to be clamped and stored
#include "base/elementwise.h"
#include "base/window.h"

typedef struct {
  Tensor input, output;
  Window window;
  int pooled;
  float low, high;  // The clamp, quantised as the output is. On a CPU, within what it can store.
} Convolution;

// Integer sums are over raw bytes, with the zero point for padding; the epilogue takes it out.
#if INTEGER
typedef int Sum;
typedef Ints Sums;
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#else
typedef float Sum;
typedef Floats Sums;
#define MULTIPLY_ADD(a, b, sum) fast_fma(a, b, sum)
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

// A pool's largest sum so far. It keeps a NaN in the window's last place, as ONNX Runtime does:
// keeping every one would take a second comparison.
#define POOLED(before, next) LARGER(next, before)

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

INLINE ChannelParameters load_parameters(Convolution layer, PARAMETER_SPACE const float* arrays,
                                         int channel) {
  const int stored = layer.output.stored_channels;
  ChannelParameters parameters = {*(PARAMETER_SPACE const Floats*)(arrays + channel), (Floats)1,
                                  (Ints)0};
  if (INTEGER) parameters.scale = *(PARAMETER_SPACE const Floats*)(arrays + stored + channel);
  if (layer.input.zero_point != 0) {
    parameters.sum_offset = *(PARAMETER_SPACE const Ints*)(arrays + 2 * stored + channel);
  }
  return parameters;
}

// Every kernel that finishes a convolution takes these first.
#define CONVOLUTION_PARAMETERS LAYER_PARAMETERS, global const float* restrict parameters

// For integers this also scales the sums, as far as the epilogue wants them.
INLINE Floats add_bias(ChannelParameters parameters, Sums sums) {
#if EXACT
  // Bits for scale_exactly(), since a float would round them.
  return WIDE(as_float)(sums + parameters.sum_offset);
#elif INTEGER
  return fma(WIDE(convert_float)(sums + parameters.sum_offset), parameters.scale, parameters.bias);
#else
  return sums + parameters.bias;
#endif
}

#if EXACT
// The whole epilogue. The biases are ints.
INLINE Floats scale_exactly(Convolution layer, Buffers buffers, Cell cell, int channel,
                            Floats bits) {
  WIDE(long) total = WIDE(convert_long)(WIDE(as_int)(bits));
  total += WIDE(convert_long)(*(PARAMETER_SPACE const Ints*)(buffers.parameters + channel));
  if (WINDOW_WEIGHT != 0) {
    const uint index = (cell.image * layer.output.height + cell.y) * layer.output.width + cell.x;
    total += (long)WINDOW_WEIGHT * ((global const int*)buffers.tensors[1])[index];
  }
  total = (total * MULTIPLIER + (1L << SHIFT) / 2) >> SHIFT;
  return WIDE(convert_float)(total + OUTPUT_ZERO);
}
#endif

// The input at a cell that lies inside it, after the prologue.
INLINE Sums read_input(Sizes sizes, Convolution layer, Buffers buffers, Cell cell, int channel) {
  Sums values = load_input(layer.input, buffers.tensors[0], offset_of(layer.input, cell, channel));
  PROLOGUE(values, buffers, cell, channel)
  return values;
}

// All that follows the bias, for a channel that is stored at `offset`.
INLINE void finish_at(Sizes sizes, Convolution layer, Buffers buffers, Cell cell, int channel,
                      Floats values, uint offset) {
  EPILOGUE(values, buffers, cell, channel)
  values = clamp_to(values, layer.low, layer.high);
  if (ON_CPU && layer.output.element == U8) {
    store_bytes(buffers.output, offset, values);
  } else {
    store(layer.output.element, buffers.output, offset, values, buffers.overflow);
  }
}

// All that follows the sum and the pool.
INLINE void finish(Sizes sizes, Convolution layer, Buffers buffers, Cell cell, int channel,
                   Sums sums) {
  if (channel >= layer.output.stored_channels) return;
  const Floats values = add_bias(load_parameters(layer, buffers.parameters, channel), sums);
  finish_at(sizes, layer, buffers, cell, channel, values, offset_of(layer.output, cell, channel));
}
