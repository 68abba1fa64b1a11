// Resizes by tables. An output pixel sums ROW_TAPS by COLUMN_TAPS input pixels, from the place that
// `starts` gives. Both tables have the output's rows first, then its columns.
#include "layers/simple_layer.h"

INLINE Floats resampled_at(global const void* input, global const float* starts,
                           global const float* weights, Cell cell, int channel) {
  const int top = starts[cell.y], left = starts[OUTPUT.height + cell.x];
  global const float* across = weights + OUTPUT.height * ROW_TAPS + cell.x * COLUMN_TAPS;
  Floats sum = 0;
  for (int row = 0; row < ROW_TAPS; ++row) {
    Floats row_sum = 0;
    for (int column = 0; column < COLUMN_TAPS; ++column) {
      const Cell source = {cell.image, clamp(top + row, 0, INPUT.height - 1),
                           clamp(left + column, 0, INPUT.width - 1)};
      row_sum += across[column] * real_at(INPUT, input, source, channel);
    }
    sum += weights[cell.y * ROW_TAPS + row] * row_sum;
  }
  return sum;
}

kernel WORK_GROUP(GROUP_SIZE) void resample(LAYER_PARAMETERS, global const float* starts,
                                            global const float* weights) {
  STORE_OWN_VECTORS(resampled_at(input, starts, weights, cell, channel))
}
