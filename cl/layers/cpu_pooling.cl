// Pooling on a CPU, as pooling.cl describes it. A window goes in runs of RUN
// pixels, each along all the job's channels, so that memory is read in order. Between runs the
// results lie in the scratch buffer, and sums are compensated so that long ones do not drift.
#include "layers/cpu_layer.h"

typedef struct {
  Floats pooled, lost;
} Partial;

// LARGER alone would let the next value replace a NaN.
INLINE Floats combined(Floats pooled, Floats values) {
  return ADDS ? pooled + values : values != values ? values : LARGER(pooled, values);
}

INLINE Partial with_run(Partial before, Floats run) {
  if (!ADDS) return (Partial){combined(before.pooled, run), (Floats)0};
  const Floats added = run - before.lost;
  const Floats sum = before.pooled + added;
  return (Partial){sum, fabs(sum) < INFINITY ? sum - before.pooled - added : (Floats)0};
}

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  global Partial* partials = (global Partial*)job->scratch;
  const size_t stride = (size_t)WINDOW.stride_x * INPUT.pitch * element_size(INPUT.element);
  const int last_tap = (WINDOW.width - 1) * WINDOW.dilation_x - WINDOW.pad_left;
  Bytes pixels[RUN];
  Taps taps = {0};
  FOR_OWN_CELLS(job, cell) {
    // A window that is one whole run mostly lies just beside the last.
    const bool slides = taps.width == WINDOW.width && taps.height * taps.width == RUN &&
                        cell.x > 0 && cell.x * WINDOW.stride_x + last_tap < INPUT.width;
    if (!slides) taps = taps_inside(WINDOW, INPUT, cell);
    const int count = taps.height * taps.width;
    int y = 0, x = 0;
    for (int first = 0; first == 0 || first < count; first += RUN) {
      if (slides) {
        UNROLL for (int tap = 0; tap < RUN; ++tap) pixels[tap] += stride;
      } else {
        UNROLL for (int tap = 0; tap < RUN; ++tap) {
          const Cell source = under_tap(WINDOW, cell, taps.top + y, taps.left + x);
          pixels[tap] =
              first + tap < count ? pixel_at(INPUT, buffers.tensors[0], source) : job->padding;
          y += ++x == taps.width;
          x = x == taps.width ? 0 : x;
        }
      }
      FOR_OWN_CHANNELS(job, channel) {
        Partial result = {load(INPUT.element, pixels[0], channel), (Floats)0};
        UNROLL for (int tap = 1; tap < RUN; ++tap) {
          result.pooled = combined(result.pooled, load(INPUT.element, pixels[tap], channel));
        }
        if (first > 0) result = with_run(partials[channel / VECTOR_WIDTH], result.pooled);
        if (first + RUN < count) {
          partials[channel / VECTOR_WIDTH] = result;
          continue;
        }
        if (AVERAGE) result.pooled /= (float)count;
        store_real(sizes, buffers, cell, channel,
                   DEQUANTISE_SUM(INPUT, result.pooled, ADDS && !AVERAGE ? count : 1));
      }
    }
  }
}
