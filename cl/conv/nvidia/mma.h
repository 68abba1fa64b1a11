// What the layers of an mma.sync kernel share.
#include "conv/nvidia/fragments.h"

#define WARPS 8
#define MOST_CELL_TILES 8

// Each warp's fragments for one channel tile, where warps add up their parts of the channel sum.
typedef Sums Partials[WARPS][MOST_CELL_TILES][WARP];

// Where a lane's piece of a step lies, from the corner of a window.
typedef struct {
  int y, x, channel;
} Place;

// A block may read its input once a counter has reached a value. Zero is an open gate.
typedef struct {
  global const uint* counter;
  uint opens_at;
} Gate;

INLINE void pass(Gate gate) {
  if (gate.opens_at == 0) return;
  while (get_local_id(0) == 0 && acquire(gate.counter) < gate.opens_at) continue;
  barrier(CLK_GLOBAL_MEM_FENCE);
}
