// Any convolution, plainly: the algorithm of last resort.
// Channels-last in and out. Weights are [tap][input in its group][stored output].
// One index is a vector of output channels of one cell.
#include "convolution.h"

// Each lane may belong to another group, and so read another input channel.
INLINE Sums gather(global const void* input, Cell cell, int first_output, int input_in_group) {
  Sum lanes[VECTOR_WIDTH];
  UNROLL for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    const int group = min(first_output + lane, LAYER.output.channels - 1) / GROUP_OUTPUTS;
    const uint offset = offset_of(LAYER.input, cell, group * GROUP_INPUTS + input_in_group);
    lanes[lane] = load_one(LAYER.input.element, input, offset);
  }
  return WIDE(vload)(0, lanes);
}

INLINE Sums convolve_at(global const void* input, global const void* weights, Cell position,
                        int channel) {
  Sums sums = 0;
  for (int tap = 0; tap < LAYER.window.height * LAYER.window.width; ++tap) {
    const Cell cell =
        under_tap(LAYER.window, position, tap / LAYER.window.width, tap % LAYER.window.width);
    const bool inside = contains(LAYER.input, cell.y, cell.x);
    for (int depth = 0; depth < GROUP_INPUTS; ++depth) {
      const Sums values =
          inside ? gather(input, cell, channel, depth) : (Sums)(Sum)LAYER.input.zero_point;
      const uint row = (tap * GROUP_INPUTS + depth) * LAYER.output.stored_channels;
      sums = MULTIPLY_ADD(values, load_weights(LAYER.input, weights, row + channel), sums);
    }
  }
  return sums;
}

kernel WORK_GROUP(GROUP_SIZE) void convolve(CONVOLUTION_PARAMETERS, global const void* weights) {
  const int vectors = LAYER.output.stored_channels / VECTOR_WIDTH;
  FOR_OWN_INDICES(index, cell_count(LAYER.output, images, 1) * vectors) {
    const Cell cell = cell_at(LAYER.output, index / vectors, 1);
    const int channel = index % vectors * VECTOR_WIDTH;
    Sums best = 0;
    for (int corner = 0; corner < corner_count(LAYER); ++corner) {
      const Sums sums = convolve_at(input, weights, corner_of(LAYER, cell, corner), channel);
      best = corner == 0 ? sums : LARGER(best, sums);
    }
    finish(LAYER, DESTINATION, cell, channel, best);
  }
}
