// Extends each axis at both ends, with VALUE or with copies of the input's own values.
#include "layers/simple_layer.h"

enum { CONSTANT, EDGE, REFLECT, WRAP };

// Brings a coordinate into [0, size), except in the constant mode.
INLINE int fold_back(int at, int size) {
  if (MODE == CONSTANT) return at;
  if (MODE == EDGE || size == 1) return clamp(at, 0, size - 1);
  if (MODE == WRAP) return (at % size + size) % size;
  const int phase = abs(at) % (2 * size - 2);
  return phase < size ? phase : 2 * size - 2 - phase;
}

INLINE Floats padded_at(global const void* input, Cell cell, int channel) {
  const Cell source = {cell.image, fold_back(cell.y - ROWS_BEFORE, INPUT.height),
                       fold_back(cell.x - COLUMNS_BEFORE, INPUT.width)};
  if (!contains(INPUT, source.y, source.x)) return VALUE;
  if (INPUT.channels == OUTPUT.channels) return real_at(INPUT, input, source, channel);

  float lanes[VECTOR_WIDTH];
  for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    const int own = fold_back(channel + lane - CHANNELS_BEFORE, INPUT.channels);
    lanes[lane] = own >= 0 && own < INPUT.channels ? one_real_at(INPUT, input, source, own) : VALUE;
  }
  return WIDE(vload)(0, lanes);
}

kernel WORK_GROUP(GROUP_SIZE) void pad(LAYER_PARAMETERS) {
  STORE_OWN_VECTORS(padded_at(input, cell, channel))
}
