// Reductions over the lanes of a vector.
#include "base/elementwise.h"

// Macros, since each of the CPU's routines has its own copy of this file.
#define ADD 0
#define MULTIPLY 1
#define LARGEST 2

// On floats or vectors. A NaN is kept.
#define JOINED(how, a, b) \
  ((how) == ADD ? (a) + (b) : (how) == MULTIPLY ? (a) * (b) : (b) == (b) ? LARGER(a, b) : (b))

INLINE float across_lanes(int how, Floats values) {
  UNROLL for (int half_count = VECTOR_WIDTH / 2; half_count > 0; half_count /= 2) {
    Floats others;
    UNROLL for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
      ((float*)&others)[lane] = ((const float*)&values)[lane ^ half_count];
    }
    values = JOINED(how, values, others);
  }
  return *(const float*)&values;
}
