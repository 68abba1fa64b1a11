// Where the first largest value under each position of WINDOW lies.
#include "base/window.h"
#include "indexing/values.h"

INLINE float result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  if (channel >= OUTPUT.channels) return 0;
  const Taps taps = taps_inside(WINDOW, INPUT, cell);
  int place = -1;
  float largest = 0;
  for (int row = taps.top; row < taps.top + taps.height; ++row) {
    for (int column = taps.left; column < taps.left + taps.width; ++column) {
      const Cell source = under_tap(WINDOW, cell, row, column);
      const float value =
          real_at_offset(INPUT, buffers.tensors[0], offset_of(INPUT, source, channel));
      if (place >= 0 && (isnan(largest) || value <= largest)) continue;
      largest = value;
      place = source.y * INPUT.width + source.x;
    }
  }
  return as_float(place);
}
