// The gate of a squeeze-and-excite block (Hu et al., arXiv:1709.01507): a map's mean, then two
// pointwise convolutions. Channels-last in and out. Weights are [input][stored output].
//
// A work-group of ITEMS owns one image. All three are weighted sums of a matrix's rows: a work-item
// takes one vector of every so many rows, and the parts meet in local memory.
//
// MAP     the input's Tensor
// WIDEST  the most stored channels of any of the three
#include "conv/convolution.h"

#define VECTORS(tensor) ((tensor).stored_channels / VECTOR_WIDTH)

INLINE int parts_for(int vectors) { return LARGER(ITEMS / vectors, 1); }

// Unless it is `weighted`, every row counts once.
INLINE void add_rows(local Floats* parts, int element, global const void* matrix, uint first,
                     int rows, int pitch, int vectors, bool weighted, local const float* factors) {
  const int count = parts_for(vectors);
  for (uint own = get_local_id(0); own < count * vectors; own += ITEMS) {
    Floats total = 0;
    // In blocks, which keep loads in flight and a long sum from drifting.
#pragma unroll 1
    for (int start = own / vectors; start < rows; start += 8 * count) {
      Floats some = 0;
      UNROLL for (int step_number = 0; step_number < 8; ++step_number) {
        const int row = min(start + step_number * count, rows - 1);
        const float factor = row != start + step_number * count ? 0 : weighted ? factors[row] : 1;
        some = fast_fma(load(element, matrix, first + row * pitch + own % vectors * VECTOR_WIDTH),
                        (Floats)factor, some);
      }
      total += some;
    }
    parts[own] = total;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE Floats total_of(local const Floats* parts, int vectors, int vector) {
  Floats total = 0;
  for (int part = 0; part < parts_for(vectors); ++part) total += parts[part * vectors + vector];
  return total;
}

INLINE void multiply(local Floats* parts, Convolution layer, global const void* weights,
                     local const Floats* values) {
  barrier(CLK_LOCAL_MEM_FENCE);
  add_rows(parts, layer.input.element, weights, 0, layer.input.channels,
           layer.output.stored_channels, VECTORS(layer.output), true, (local const float*)values);
}

#define FOR_OWN_VECTORS(vector, tensor) \
  for (int vector = get_local_id(0); vector < VECTORS(tensor); vector += ITEMS)

kernel WORK_GROUP(ITEMS) void gate(LAYER_PARAMETERS, MEMBER_PARAMETERS,
                                   global const void* squeezing, global const void* exciting) {
  local Floats parts[LARGER(ITEMS, WIDEST / VECTOR_WIDTH)];
  local Floats values[WIDEST / VECTOR_WIDTH];
  const Sizes sizes = table.at;
  const Cell cell = {IN_CACHE_ORDER(get_group_id(0), get_num_groups(0)), 0, 0};
  const int pixels = MAP.height * MAP.width;
  add_rows(parts, MAP.element, input, offset_of(MAP, cell, 0), pixels, MAP.pitch, VECTORS(MAP),
           false, 0);
  FOR_OWN_VECTORS(vector, MAP)
  values[vector] = total_of(parts, VECTORS(MAP), vector) / (float)pixels;

  multiply(parts, layer_1(sizes), squeezing, values);
  FOR_OWN_VECTORS(vector, layer_1(sizes).output) {
    const int channel = vector * VECTOR_WIDTH;
    const Floats result =
        result_of_1(sizes, BUFFERS_1, load_parameters(layer_1(sizes), parameters_1, channel), cell,
                    channel, total_of(parts, VECTORS(layer_1(sizes).output), vector));
    values[vector] = clamp_to(result, layer_1(sizes).low, layer_1(sizes).high);
  }

  multiply(parts, layer_2(sizes), exciting, values);
  FOR_OWN_VECTORS(vector, layer_2(sizes).output) {
    const int channel = vector * VECTOR_WIDTH;
    const Floats result =
        result_of_2(sizes, BUFFERS_2, load_parameters(layer_2(sizes), parameters_2, channel), cell,
                    channel, total_of(parts, VECTORS(layer_2(sizes).output), vector));
    store(layer_2(sizes).output.element, OUTPUT_DATA,
          offset_of(layer_2(sizes).output, cell, channel),
          clamp_to(result, layer_2(sizes).low, layer_2(sizes).high), BUFFERS_2.overflow);
  }
}
