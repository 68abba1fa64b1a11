// Resizes by tables. An output pixel sums ROW_TAPS by COLUMN_TAPS input pixels, from the place that
// `starts` gives. Both tables have the output's rows first, then its columns, and lie in that order
// in the parameters. A tap of weight 0 takes no part, whatever lies under it.
#include "layers/simple_layer.h"

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  global const void* input = buffers.tensors[0];
  global const float *starts = buffers.parameters, *weights = starts + OUTPUT.height + OUTPUT.width;
  const int top = starts[cell.y], left = starts[OUTPUT.height + cell.x];
  global const float* across = weights + OUTPUT.height * ROW_TAPS + cell.x * COLUMN_TAPS;
  Floats sum = -0.0f;
  for (int row = 0; row < ROW_TAPS; ++row) {
    Floats row_sum = -0.0f;
    for (int column = 0; column < COLUMN_TAPS; ++column) {
      const Cell source = {cell.image, clamp(top + row, 0, INPUT.height - 1),
                           clamp(left + column, 0, INPUT.width - 1)};
      const Floats value = real_at(INPUT, input, source, channel);
      row_sum = across[column] != 0 ? row_sum + across[column] * value : row_sum;
    }
    const float down = weights[cell.y * ROW_TAPS + row];
    sum = down != 0 ? sum + down * row_sum : sum;
  }
  return sum;
}
