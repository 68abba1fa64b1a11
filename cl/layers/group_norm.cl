// Group and instance norm (Wu and He, arXiv:1803.08494) of a channels-last tensor, in three
// launches. Means and sums of squared deviations are merged as Chan, Golub and LeVeque (1979) do,
// so nothing cancels.
//
//   slice_moments  one index is a vector of channels over SLICE pixels
//   group_moments  a row group (row_group.h) merges the slices and channels of one group of one
//   image group_norm     one index is a vector of the output
//
// `slices` is [image][slice][mean or squares][channel], and `moments` [image][mean or
// factor][channel]. `parameters` are the weights, then the biases.
#include "layers/row_group.h"

#define PIXELS (INPUT.height * INPUT.width)
#define SLICES DIVIDE_UP(PIXELS, SLICE)
#define GROUP_CHANNELS (INPUT.channels / GROUPS)

INLINE int pixels_in(Sizes sizes, int slice) { return min(SLICE, PIXELS - slice * SLICE); }

kernel WORK_GROUP(GROUP_SIZE) void slice_moments(global const void* input, global Floats* slices,
                                                 int images, SizeTable table) {
  const Sizes sizes = table.at;
  FOR_OWN_INDICES(index, images * SLICES * OUTPUT_VECTORS) {
    const int vector = index % OUTPUT_VECTORS, slice = index / OUTPUT_VECTORS;
    const int count = pixels_in(sizes, slice % SLICES);
    const uint first =
        offset_of(INPUT, (Cell){slice / SLICES, 0, slice % SLICES * SLICE}, vector * VECTOR_WIDTH);
    Floats mean = 0, squares = 0;
    for (int pixel = 0; pixel < count; ++pixel) {
      const Floats x = load_piece(INPUT, input, first + pixel * INPUT.pitch);
      const Floats change = x - mean;
      mean += change * (1.0f / (pixel + 1));
      squares += change * (x - mean);
    }
    slices[2 * slice * OUTPUT_VECTORS + vector] = mean;
    slices[(2 * slice + 1) * OUTPUT_VECTORS + vector] = squares;
  }
}

// Over a group's values: the sum of their distances from `centre`, or of the squares of those.
INLINE float moment(Sizes sizes, global const float* slices, float centre, bool squared,
                    local float* board) {
  float sum = 0, lost = 0;
  for (int part = MEMBER; part < SLICES * GROUP_CHANNELS; part += ROW_GROUP) {
    const int slice = part / GROUP_CHANNELS;
    global const float* own = slices + 2 * slice * OUTPUT.stored_channels + part % GROUP_CHANNELS;
    const float gap = own[0] - centre, count = pixels_in(sizes, slice);
    ADD_COMPENSATED(float, sum, lost,
                    squared ? own[OUTPUT.stored_channels] + count* gap* gap : count* gap)
  }
  return across_row_group(sizes, ADD, sum, board);
}

kernel WORK_GROUP(GROUP_SIZE) void group_moments(global const float* slices, global float* moments,
                                                 int images, SizeTable table) {
  local float board[GROUP_SIZE];
  const Sizes sizes = table.at;
  FOR_OWN_ROWS(row, owned, images * GROUPS) {
    const int image = row / GROUPS, first = row % GROUPS * GROUP_CHANNELS;
    global const float* own = slices + 2 * image * SLICES * OUTPUT.stored_channels + first;
    const float count = (float)PIXELS * GROUP_CHANNELS;
    const float mean = own[0] + moment(sizes, own, own[0], false, board) / count;
    const float factor = rsqrt(moment(sizes, own, mean, true, board) / count + EPSILON);
    // The last group fills the padding too.
    const int last = row % GROUPS == GROUPS - 1 ? OUTPUT.stored_channels : first + GROUP_CHANNELS;
    for (int channel = first + MEMBER; owned && channel < last; channel += ROW_GROUP) {
      moments[2 * image * OUTPUT.stored_channels + channel] = mean;
      moments[(2 * image + 1) * OUTPUT.stored_channels + channel] = factor;
    }
  }
}

kernel WORK_GROUP(GROUP_SIZE) void group_norm(LAYER_PARAMETERS, global const Floats* moments,
                                              global const Floats* parameters) {
  const Sizes sizes = table.at;
  FOR_OWN_INDICES(index, cell_count(OUTPUT, images, 1) * OUTPUT_VECTORS) {
    const Cell cell = cell_at(OUTPUT, index / OUTPUT_VECTORS, 1);
    const int vector = index % OUTPUT_VECTORS, channel = vector * VECTOR_WIDTH;
    global const Floats* own = moments + 2 * cell.image * OUTPUT_VECTORS + vector;
    const Floats x = load_piece(INPUT, input, offset_of(INPUT, cell, channel));
    put_piece(sizes, OUTPUT_DATA, cell, channel,
              (x - own[0]) * own[OUTPUT_VECTORS] * parameters[vector] +
                  parameters[OUTPUT_VECTORS + vector],
              (Overflow){first_overflow, layer_number});
  }
}
