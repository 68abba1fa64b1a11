// Several layers of a small batch in one launch, since each takes less time than launching it.
// The host puts mma_block.h or vector_link.h above this once for each link of the chain.
//
// The blocks of all links form one list. A work-group draws the next, fetches its first weights,
// and waits until the earlier links are done. Whatever it waits for was drawn by a work-group that
// is already running, so the chain ends however many run at once.
//
// FOR_LINKS  applies a macro to each link: its number, its tensors and its offsets in the two pools
#include "conv/nvidia/mma.h"

typedef struct {
  uint drawn, padding[31], done, exited;
} Counters;

INLINE uint draw_block(global Counters* counters, local uint* mailbox, bool finished_one) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) *mailbox = atomic_inc(&counters->drawn);
  if (get_local_id(0) == WARP && finished_one) release_increment(&counters->done);
  barrier(CLK_LOCAL_MEM_FENCE);
  return *mailbox;
}

// The last work-group to leave makes the counters ready for the next launch.
INLINE void leave(global Counters* counters) {
  if (get_local_id(0) != WARP) return;
  fence_device();
  if (atomic_inc(&counters->exited) < get_num_groups(0) - 1) return;
  fence_device();
  counters->drawn = counters->done = counters->exited = 0;
}

#define RUN_LINK(link, input, second, third, fourth, output, parameters, weights)                 \
  for (const uint end = first + count_blocks_##link(sizes, images); block < end;                  \
       block = draw_block(counters, &mailbox, true)) {                                            \
    const Buffers buffers = {{input, second, third, fourth},                                      \
                             output,                                                              \
                             (global const float*)(all_parameters + parameters),                  \
                             {first_overflow, layer_number + link}};                              \
    run_block_##link(sizes, block - first, buffers, (global const uint4*)(all_weights + weights), \
                     images, partials, (Gate){&counters->done, first});                           \
  }                                                                                               \
  first += count_blocks_##link(sizes, images);

kernel WORK_GROUP(WARPS* WARP) void convolve(LAYER_PARAMETERS, global const uchar* all_parameters,
                                             global const uchar* all_weights,
                                             global Counters* counters, global uchar* between) {
  local Partials partials;
  local uint mailbox;
  const Sizes sizes = table.at;
  uint first = 0;
  uint block = draw_block(counters, &mailbox, false);
  FOR_LINKS(RUN_LINK)
  leave(counters);
}
