// The largest value of a window, or with ADDS its sum or AVERAGE. Padding takes no part.
// Channels-last in and out.
//
// With PARTS of 1, one index is a vector of channels of one output cell. Otherwise a work-group
// owns LANES neighbouring such vectors, and PARTS work-items share the taps of each: they take
// every PARTS-th, and combine what they find as a tree. Taps go in blocks of BLOCK, so that long
// sums do not drift.
#include "base/window.h"
#include "layers/simple_layer.h"

#define NOTHING (ADDS ? 0.0f : -INFINITY)

// LARGER alone would let the next value replace a NaN.
INLINE Floats combined(Floats pooled, Floats values) {
  return ADDS ? pooled + values : values != values ? values : LARGER(pooled, values);
}

INLINE Floats tap_at(Sizes sizes, global const void* input, Cell cell, int channel, uint tap) {
  const Cell source = under_tap(WINDOW, cell, tap / WINDOW.width, tap % WINDOW.width);
  if (tap >= WINDOW.height * WINDOW.width || !contains(INPUT, source.y, source.x)) return NOTHING;
  return load(INPUT.element, input, offset_of(INPUT, source, channel));
}

INLINE Floats pooled_part(Sizes sizes, global const void* input, Cell cell, int channel,
                          uint part) {
  const uint own_taps = DIVIDE_UP(WINDOW.height * WINDOW.width, PARTS);
  Floats pooled = NOTHING;
  Floats lost = 0;  // Kahan's compensation.
#pragma unroll 1
  for (uint first = 0; first < own_taps; first += BLOCK) {
    Floats some = NOTHING;
    UNROLL for (uint tap = 0; tap < BLOCK; ++tap) some =
        combined(some, tap_at(sizes, input, cell, channel, (first + tap) * PARTS + part));
    const Floats before = pooled;
    pooled = combined(before, some - lost);
    if (ADDS && own_taps > BLOCK)
      lost = isfinite(pooled) ? pooled - before - (some - lost) : (Floats)0;
  }
  return pooled;
}

INLINE Floats result_of(Sizes sizes, Floats pooled, Cell cell) {
  const Taps taps = taps_inside(WINDOW, INPUT, cell);
  const float count = taps.height * taps.width;
  if (AVERAGE) pooled = divided(pooled, count);
  return DEQUANTISE_SUM(INPUT, pooled, ADDS && !AVERAGE ? count : 1);
}

#if PARTS == 1
kernel WORK_GROUP(GROUP_SIZE) void pooling(LAYER_PARAMETERS) {
  const Sizes sizes = table.at;
  STORE_OWN_VECTORS(result_of(sizes, pooled_part(sizes, INPUT_DATA, cell, channel, 0), cell));
}
#else
typedef Floats Parts[PARTS * LANES];

kernel WORK_GROUP(LANES* PARTS) void pooling(LAYER_PARAMETERS) {
  LOCAL(Parts, parts);
  const Sizes sizes = table.at;
  const uint item = get_local_id(0);
  const uint count = cell_count(OUTPUT, images, 1) * OUTPUT_VECTORS;
  const uint own = IN_CACHE_ORDER(get_group_id(0), get_num_groups(0)) * LANES + item % LANES;
  const Cell cell = cell_at(OUTPUT, min(own, count - 1) / OUTPUT_VECTORS, 1);
  const int channel = min(own, count - 1) % OUTPUT_VECTORS * VECTOR_WIDTH;
  Floats pooled = pooled_part(sizes, INPUT_DATA, cell, channel, item / LANES);
  UNROLL for (uint others = PARTS / 2 * LANES; others >= LANES; others /= 2) {
    if (item >= others && item < 2 * others) (*parts)[item] = pooled;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < others) pooled = combined(pooled, (*parts)[item + others]);
  }
  if (item < LANES && own < count) {
    put_real(sizes, OUTPUT_DATA, cell, channel, result_of(sizes, pooled, cell),
             (Overflow){first_overflow, layer_number});
  }
}
#endif
