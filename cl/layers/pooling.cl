// Max or average pooling. Padding takes no part in either.
#include "base/window.h"
#include "layers/simple_layer.h"

INLINE Floats pooled_at(global const void* input, Cell cell, int channel) {
  const Taps taps = taps_inside(WINDOW, INPUT, cell);
  Floats pooled = AVERAGE ? 0.0f : -INFINITY;
  for (int y = taps.top; y < taps.top + taps.height; ++y) {
    for (int x = taps.left; x < taps.left + taps.width; ++x) {
      const uint offset = offset_of(INPUT, under_tap(WINDOW, cell, y, x), channel);
      const Floats values = load(INPUT.element, input, offset);
      // LARGER alone would let the next value replace a NaN.
      pooled = AVERAGE ? pooled + values : values != values ? values : LARGER(pooled, values);
    }
  }
  if (AVERAGE) pooled /= (float)(taps.height * taps.width);
  return DEQUANTISE(INPUT, pooled);
}

kernel WORK_GROUP(GROUP_SIZE) void pooling(LAYER_PARAMETERS) {
  STORE_OWN_VECTORS(pooled_at(input, cell, channel))
}
