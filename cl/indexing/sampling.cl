// Reads INPUT at the points of INPUT_1.
//
// DEPTH  the channels that share a point. A vector lies within one such share.
#include "indexing/taps.h"

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  if (channel >= OUTPUT.channels) return 0;
  const uint point = offset_of(INPUT_1, cell, channel / DEPTH * 2);
  const float x = real_at_offset(INPUT_1, buffers.tensors[1], point);
  const float y = real_at_offset(INPUT_1, buffers.tensors[1], point + 1);
  if (isnan(x) || isnan(y)) return x + y;
  const Reach rows = reach_at(y, INPUT.height), columns = reach_at(x, INPUT.width);
  Floats sum = 0;
  FOR_TERMS(rows, columns, buffers.tensors[0], cell.image, channel, sum += term;)
  return sum;
}
