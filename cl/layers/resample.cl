// Resizes by tables. An output pixel sums ROW_TAPS by COLUMN_TAPS input pixels, from the place that
// `starts` gives. Both tables have the output's rows first, then its columns, and lie in that order
// in the parameters.
#include "layers/simple_layer.h"

INLINE Floats result_at(Buffers buffers, Cell cell, int channel) {
  global const void* input = buffers.tensors[0];
  global const float *starts = buffers.parameters, *weights = starts + OUTPUT.height + OUTPUT.width;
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
