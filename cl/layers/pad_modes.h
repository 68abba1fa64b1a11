// Mirrors Pad::Mode.
#include "base/common.h"

enum { CONSTANT, EDGE, REFLECT, WRAP };

// Brings a coordinate into [0, size), except in the constant mode.
INLINE int fold_back(int mode, int at, int size) {
  if (mode == CONSTANT) return at;
  if (mode == EDGE || size == 1) return clamp(at, 0, size - 1);
  if (mode == WRAP) return (at % size + size) % size;
  const int phase = abs(at) % (2 * size - 2);
  return phase < size ? phase : 2 * size - 2 - phase;
}
