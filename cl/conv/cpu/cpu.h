// What the CPU kernels share. Their work-groups are single work-items, one to a core.
#include "base/common.h"

// Draws the next of `jobs` from a counter that all work-items share, so that a slow core takes
// fewer. Each stops at its first draw past the end, and the last to do so rewinds the counter.
INLINE int draw_job(global int* counter, int jobs) {
  const int job = atomic_inc(counter);
  if (job == jobs + (int)get_global_size(0) - 1) atomic_xchg(counter, 0);
  return job;
}

#define FOR_DRAWN_JOBS(job, counter, jobs) \
  for (int job = draw_job(counter, jobs); job < (jobs); job = draw_job(counter, jobs))

#if BUILTIN_PREFETCH
#define FETCH_SOON(address) __builtin_prefetch((const void*)(size_t)(address), 0, 3)
#define FETCH_LATER(address) __builtin_prefetch((const void*)(size_t)(address), 0, 2)
#else
#define FETCH_SOON(address) prefetch((global const uchar*)(address), 1)
#define FETCH_LATER(address) prefetch((global const uchar*)(address), 1)
#endif

// Runs a statement for each register of a tile of ROWS x VECTORS sums.
#define FOR_TILE(row, vector)                 \
  UNROLL for (int row = 0; row < ROWS; ++row) \
      UNROLL for (int vector = 0; vector < VECTORS; ++vector)

#define PANEL_WIDTH (VECTORS * VECTOR_WIDTH)
