// Reads a map between its pixels, a vector of channels at a time.
//
// FILTER, OUTSIDE, UNIT  among the names below
#include "indexing/values.h"

enum { NEAREST, LINEAR, CUBIC };
enum { ZEROS, BORDER, REFLECTION };
enum { PIXELS, CENTRES, EDGES };

#define TAPS (1 << FILTER)

// Along one axis. A tap that reads a zero has the place -1.
typedef struct {
  int places[TAPS];
  float weights[TAPS];
} Reach;

// Keys' cubic, with a = -3/4.
INLINE float tap_weight(float gap) {
  if (FILTER != CUBIC) return FILTER == NEAREST ? 1 : 1 - gap;
  return gap <= 1 ? (1.25f * gap - 2.25f) * gap * gap + 1
                  : -0.75f * (((gap - 5) * gap + 8) * gap - 4);
}

INLINE int folded_place(int place, int size) {
  if (OUTSIDE == ZEROS) return (uint)place < (uint)size ? place : -1;
  if (OUTSIDE == BORDER) return clamp(place, 0, size - 1);
  const int turn = UNIT == CENTRES ? 2 * size - 2 : 2 * size - 1;
  const int period = max(UNIT == CENTRES ? turn : turn + 1, 1);
  place = (place % period + period) % period;
  return place < size ? place : turn - place;
}

INLINE Reach reach_at(float at, int size) {
  if (UNIT == CENTRES) at = (at + 1) * 0.5f * (size - 1);
  if (UNIT == EDGES) at = ((at + 1) * size - 1) * 0.5f;
  at = fmin(fmax(at, -0x1p30f), 0x1p30f);
  const float base = FILTER == NEAREST ? rint(at) : floor(at);
  Reach reach;
  UNROLL for (int tap = 0; tap < TAPS; ++tap) {
    const int step_from_base = tap - (TAPS - 1) / 2;
    reach.places[tap] = folded_place((int)base + step_from_base, size);
    reach.weights[tap] = tap_weight(fabs(at - base - step_from_base));
  }
  return reach;
}

// Runs the statements with each weighted pixel of INPUT as `term`.
#define FOR_TERMS(rows, columns, data, image, channel, statements)                             \
  UNROLL for (int row = 0; row < TAPS; ++row) {                                                \
    UNROLL for (int column = 0; column < TAPS; ++column) {                                     \
      const Cell source = {image, rows.places[row], columns.places[column]};                   \
      if (source.y < 0 || source.x < 0) continue;                                              \
      const Floats term =                                                                      \
          rows.weights[row] * columns.weights[column] * real_at(INPUT, data, source, channel); \
      statements                                                                               \
    }                                                                                          \
  }
