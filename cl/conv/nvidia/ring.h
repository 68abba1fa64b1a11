// A ring of stages in local memory, which a producer fills and two consumer warpgroups multiply
// from. ring_kernel.h has the kernel around it.
//
//              filled[stage]
//   producer -----------------> consumers       Both sides walk the STAGES places in the same
//   order,
//            <-----------------                 each with a cursor of its own.
//              emptied[stage]
//
// HEAD_START  stages that the first consumer takes before the second begins, so that the two do not
//             sit in their epilogues together
#include "conv/nvidia/hopper.h"

#define CONSUMER_WARPS (2 * WARPGROUP / WARP)

typedef struct {
  Barrier filled[STAGES], emptied[STAGES], head_start;
} Ring;

// A place in the ring, and the parity of the lap.
typedef struct {
  local Ring* ring;
  uint stage, parity, started;
} Cursor;

INLINE void advance(Cursor* cursor) {
  if (++cursor->stage < STAGES) return;
  cursor->stage = 0;
  cursor->parity ^= 1;
}

// Waits until the producer may write the stage. Returns the barrier that its copies arrive at.
INLINE local Barrier* await_room(const Cursor* cursor) {
  await(&cursor->ring->emptied[cursor->stage], cursor->parity ^ 1);
  return &cursor->ring->filled[cursor->stage];
}

INLINE void await_stage(const Cursor* cursor) {
  await(&cursor->ring->filled[cursor->stage], cursor->parity);
}

// Gives a stage back to the producer, and moves on.
INLINE void release_stage(Cursor* cursor) {
  if (lane_id() == 0) arrive(&cursor->ring->emptied[cursor->stage]);
  if (HEAD_START && get_local_id(0) == 0 && cursor->stage == HEAD_START - 1 && !cursor->started) {
    arrive(&cursor->ring->head_start);
    cursor->started = 1;
  }
  advance(cursor);
}
