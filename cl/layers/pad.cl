// Extends each axis at both ends, with VALUE or with copies of the input's own values.
#include "layers/pad_modes.h"
#include "layers/simple_layer.h"

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  global const void* input = buffers.tensors[0];
  const Cell source = {cell.image, fold_back(MODE, cell.y - ROWS_BEFORE, INPUT.height),
                       fold_back(MODE, cell.x - COLUMNS_BEFORE, INPUT.width)};
  if (!contains(INPUT, source.y, source.x)) return VALUE;
  if (INPUT.channels == OUTPUT.channels) return real_at(INPUT, input, source, channel);

  float lanes[VECTOR_WIDTH];
  for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    const int own = fold_back(MODE, channel + lane - CHANNELS_BEFORE, INPUT.channels);
    lanes[lane] = own >= 0 && own < INPUT.channels ? one_real_at(INPUT, input, source, own) : VALUE;
  }
  return WIDE(vload)(0, lanes);
}
