// Pools samples of INPUT over each bin of the regions of INPUT_1, whose maps INPUT_2 names.
//
// BIN_ROWS, BIN_COLUMNS, MAPS, SAMPLES, SCALE, HALF_PIXEL, TAKES_MAX  as in RegionPooling
#include "indexing/taps.h"

// A bin's samples along one axis. Those that it visits include all that lie near the map.
typedef struct {
  float count, first, gap;
  int visited;
} Samples;

// A division that is a little off must not give a whole number one more sample.
INLINE Samples samples_of(float low, float high, int bin, int bins, int size) {
  const float extent = HALF_PIXEL ? (high - low) * SCALE : fmax((high - low) * SCALE, 1.0f);
  const float span = extent / bins, nearest = rint(span);
  const float count =
      SAMPLES > 0 ? SAMPLES : fmax(nearest * bins < extent ? nearest + 1 : nearest, 0.0f);
  const float start = low * SCALE - (HALF_PIXEL ? 0.5f : 0) + bin * span, gap = span / count;
  const float skipped = SAMPLES > 0 ? 0 : fmax(floor((-1 - start) / gap) - 1, 0.0f);
  const Samples samples = {count, start + (skipped + 0.5f) * gap, gap,
                           fmin(fmax(count - skipped, 0.0f), SAMPLES + 2.0f * size + 8)};
  return samples;
}

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  if (channel >= OUTPUT.channels) return 0;
  const int map = integer_at(INPUT_2, buffers.tensors[2], (Cell){cell.image, 0, 0}, cell.y);
  if (map < 0 || map >= MAPS) return stop(buffers.overflow, BAD_INDEX);
  float sides[4];
  UNROLL for (int side = 0; side < 4; ++side) {
    sides[side] = real_at_offset(INPUT_1, buffers.tensors[1],
                                 offset_of(INPUT_1, (Cell){cell.image, 0, side}, cell.y));
  }
  if (!isfinite(sides[0] + sides[1] + sides[2] + sides[3])) return NAN;
  const Samples down = samples_of(sides[1], sides[3], cell.x / BIN_COLUMNS, BIN_ROWS, INPUT.height);
  const Samples across =
      samples_of(sides[0], sides[2], cell.x % BIN_COLUMNS, BIN_COLUMNS, INPUT.width);
  Floats result = TAKES_MAX ? -INFINITY : 0.0f;
  int inside = 0;
  for (int i = 0; i < down.visited; ++i) {
    const float y = down.first + i * down.gap;
    if (!(y >= -1 && y <= INPUT.height)) continue;
    const Reach rows = reach_at(clamp(y, 0.0f, INPUT.height - 1.0f), INPUT.height);
    for (int j = 0; j < across.visited; ++j) {
      const float x = across.first + j * across.gap;
      if (!(x >= -1 && x <= INPUT.width)) continue;
      const Reach columns = reach_at(clamp(x, 0.0f, INPUT.width - 1.0f), INPUT.width);
      FOR_TERMS(rows, columns, buffers.tensors[0], cell.image, map * OUTPUT.channels + channel,
                result = TAKES_MAX ? maximum(result, term) : result + term;)
      ++inside;
    }
  }
  const float count = fmax(down.count * across.count, 1.0f);
  if (!TAKES_MAX) return result / count;
  return inside < count ? maximum(result, 0) : result;
}
