// Several layers of a small batch in one launch, since each takes less time than launching it. The
// host puts link.h above this, and then each kind of link once: layers that are alike share theirs.
//
// The blocks of all links form one list. A work-group draws the next, fetches its first weights,
// and waits until the links that it reads are done. Whatever it waits for was drawn by a work-group
// that is already running, so the chain ends however many run at once.
//
// LINKS, BLOCKS   how many there are
// LOCAL_BYTES     the most that a link needs
// FOR_KINDS       applies a macro to each kind: its number, whether it passes its gate itself,
//                 whether its blocks have several turns, and its call for `link`
#undef get_group_id
#undef get_num_groups
#undef get_global_id
#include "base/elementwise.h"
#include "conv/nvidia/warp.h"

// Mirrors LinkRecord in ops/conv/nvidia/nvidia_chain.cpp.
typedef struct {
  uint kind, first_block, end_block;
  uint groups, turns;  // A block is so many turns, each one of the kernel's own work-groups.
  uint opens_at;       // The blocks of the links that it waits for.
  uint wakes;          // A bit for each link that waits for it.
} Record;

// Each has a line of the cache to itself.
typedef struct {
  uint count, padding[31];
} Counter;

typedef struct {
  Counter drawn, gates[WARP];
} Counters;

typedef struct __attribute__((aligned(1024))) {
  uchar bytes[LOCAL_BYTES];
} Memory;

// Every work-group draws once past the last block, and the last such draw leaves a zero.
INLINE uint draw_block(global Counters* counters, local uint* mailbox, uint draws, uint wakes) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    uint before;
    __asm__ volatile("atom.relaxed.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(before)
                     : "l"(&counters->drawn.count), "r"(draws - 1)
                     : "memory");
    *mailbox = before;
  }
  if (get_local_id(0) / WARP == 1 && wakes >> lane_id() & 1) {
    __asm__ volatile(
        "red.release.gpu.global.add.u32 [%0], 1;" ::"l"(&counters->gates[lane_id()].count)
        : "memory");
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return from_first_lane(*mailbox);
}

#define RUN_KIND(number, passes_gate, has_turns, call)                 \
  case number: {                                                       \
    if (!passes_gate) pass_link_gate(own.gate);                        \
    const uint turns = has_turns ? from_first_lane(record->turns) : 1; \
    _Pragma("unroll 1") for (uint turn = 0; turn < turns; ++turn) {    \
      own.own_group = own_block * turns + turn;                        \
      call;                                                            \
    }                                                                  \
  } break;

kernel WORK_GROUP(LINK_GROUP_SIZE) void chain(LAYER_PARAMETERS,
                                              global const uchar* restrict all_parameters,
                                              global const uchar* restrict all_weights,
                                              global uchar* all_counters,
                                              global const Record* restrict all_records,
                                              global uchar* between) {
  local Memory memory;
  local Record records[LINKS];
  local uint mailbox;
  const Sizes sizes = table.at;
  global Counters* counters = (global Counters*)all_counters;
  const uint draws = BLOCKS + get_num_groups(0);
  if (get_local_id(0) < LINKS) records[get_local_id(0)] = all_records[get_local_id(0)];

  uint link = 0, wakes = 0, block;
  while ((block = draw_block(counters, &mailbox, draws, wakes)) < (uint)BLOCKS) {
    while (block >= records[link].end_block) ++link;
    link = from_first_lane(link);
    local const Record* record = &records[link];
    const uint own_block = from_first_lane(block - record->first_block);
    LinkTable own = {sizes,
                     0,
                     record->groups,
                     {&counters->gates[link].count, from_first_lane(record->opens_at)},
                     memory.bytes};
    switch (from_first_lane(record->kind)) { FOR_KINDS(RUN_KIND) }
    wakes = record->wakes;
  }
  // All the others have drawn their last, so every gate has been passed.
  if (block == draws - 1 && get_local_id(0) < LINKS) counters->gates[get_local_id(0)].count = 0;
}
