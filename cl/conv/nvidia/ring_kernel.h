// The kernel around ring.h. Each work-group stays on its multiprocessor and takes tiles in turn:
// its third warpgroup loads them, and the first two compute and finish them.
//
// The file that includes this supplies:
//   Stages, prepare_stages()       what the ring holds, and its set-up
//   Work, WORK, KERNEL_PARAMETERS  what the tiles need, and its value from those parameters
//   tile_count(), load_tile(), compute_tile()
//   STAGE_PARAMETERS(room, items)  under STAGED_PARAMETERS, starts to copy PARAMETER_PIECES there
//   PRODUCER_WARPS                 that call load_tile()
//   PRODUCER_ARRIVALS              at each stage's barrier
#include "conv/nvidia/ring.h"

#define FOR_OWN_TILES(index, images)                                          \
  for (uint turn = get_group_id(0), count = tile_count(sizes, images), index; \
       index = IN_CACHE_ORDER(turn, count), turn < count; turn += get_num_groups(0))

kernel WORK_GROUP(3 * WARPGROUP) void convolve(KERNEL_PARAMETERS) {
  local Stages stages;
  local Ring ring;
#if STAGED_PARAMETERS
  local uint4 staged[PARAMETER_PIECES];
#endif
  const Sizes sizes = table.at;
  if (get_local_id(0) < STAGES) {
    init_barrier(&ring.filled[get_local_id(0)], PRODUCER_ARRIVALS);
    init_barrier(&ring.emptied[get_local_id(0)], CONSUMER_WARPS);
  }
  if (get_local_id(0) == 0) init_barrier(&ring.head_start, 1);
  Work work = WORK;
  prepare_stages(sizes, &stages, work);
  publish_to_async_units();
  barrier(CLK_LOCAL_MEM_FENCE);

  const int warp = warp_id();
  Cursor cursor = {&ring, 0, 0, 0};
  if (warp >= CONSUMER_WARPS) {
    give_up_registers(PRODUCER_WARPS > 1);
    if (warp >= CONSUMER_WARPS + PRODUCER_WARPS) return;
    FOR_OWN_TILES(index, images) load_tile(sizes, &stages, &cursor, work, index);
    await_own_copies();
  } else {
    take_registers(PRODUCER_WARPS > 1);
#if STAGED_PARAMETERS
    STAGE_PARAMETERS(staged, 2 * WARPGROUP);
    await_own_copies();
    sync_some(3, 2 * WARPGROUP);
#endif
    if (HEAD_START && warp >= 4) await(&ring.head_start, 0);
    Peak peak = 0;
    FOR_OWN_TILES(index, images) compute_tile(sizes, &stages, &cursor, work, index, warp, &peak);
    // Tiles that lie wholly in the padding take no stage.
    if (HEAD_START && get_local_id(0) == 0 && !cursor.started) arrive(&ring.head_start);
    report_peak(work.buffers.overflow, peak);
  }
}
