// The tail of a bottleneck on Hopper's tensor cores: a convolution to at most 128 channels, then a
// pointwise one that widens them, with its residual. The first runs as in nvidia_gemm.cl, with one
// tile across its channels. Its results stay in registers, as the left matrix of the second, which
// takes PASSES of COLUMNS outputs each.
//
// The second's weights follow the first's stages through the ring, in the place of the rows. They
// are [pass][64 inputs], each a swizzled matrix.
//
// MIDDLE        the channels between the two: 64 or 128
// FIRST_PIECES  of the staged parameters, those of the first
// WIDEN         one instruction of the second
#include "conv/nvidia/gemm_finish.h"

#define WIDENING_STAGES (MIDDLE / 64)

typedef struct {
  GemmWork first;
  Buffers buffers;
  global const uchar* weights;
} Work;

#define KERNEL_PARAMETERS \
  LAYER_PARAMETERS, MEMBER_PARAMETERS, GEMM_PARAMETERS, global const uchar* widening
#define WORK \
  { GEMM_WORK(BUFFERS_0), BUFFERS_1, widening }
#define STAGE_PARAMETERS(room, items)                                                        \
  work.first.buffers.parameters = stage_parameters(room, parameters_0, FIRST_PIECES, items); \
  work.buffers.parameters =                                                                  \
      stage_parameters(room + FIRST_PIECES, parameters_1, PARAMETER_PIECES - FIRST_PIECES, items)

INLINE void prepare_stages(Sizes sizes, local Stages* stages, Work work) {
  prepare_source(sizes, work.first);
}

INLINE void load_tile(Sizes sizes, local Stages* stages, Cursor* cursor, Work work, uint index) {
  if (lane_id() != 0) return;
  load_operands(sizes, stages, cursor, work.first, tile_at(sizes, index));
  const uint bytes = sizeof stages->rows[0];
#pragma unroll 1
  for (int matrix = 0; matrix < PASSES * WIDENING_STAGES; ++matrix, advance(cursor)) {
    local Barrier* filled = await_room(cursor);
    arrive_expecting(filled, bytes);
    copy_in_bulk(stages->rows[cursor->stage], work.weights + matrix * bytes, bytes, filled);
  }
}

// A work-item's quads of both rows are just its part of a left matrix over 16 channels.
INLINE void finish_first(Sizes sizes, uint4 middle[MIDDLE / 16], const Sum* sums,
                         const Targets* targets, Buffers buffers, Peak* peak) {
  UNROLL for (int four = 0; four < MIDDLE / 16; ++four) {
    const int channel =
        min(16 * four + lane_id() % 4 * 4, layer_0(sizes).output.stored_channels - 4);
    const ChannelParameters parameters =
        load_parameters(layer_0(sizes), buffers.parameters, channel);
    uint2 rows[2];
    UNROLL for (int side = 0; side < 2; ++side) {
      const Floats values = result_of_0(sizes, buffers, parameters, targets->cells[0][side],
                                        channel, quad_at(sizes, sums, side, four));
      rows[side] =
          packed_quad(layer_0(sizes), targets->stored[0][side] ? values : (Floats)0, peak).lo;
    }
    middle[four] = (uint4)(rows[0].x, rows[1].x, rows[0].y, rows[1].y);
  }
}

INLINE void widen(Sum sums[1][COLUMNS / 2], const uint4 middle[MIDDLE / 16], local Stages* stages,
                  Cursor* cursor) {
  FOR_SUMS(block, index) {
    sums[block][index] = 0;
    PIN(sums[block][index]);
  }
  UNROLL for (int part = 0; part < WIDENING_STAGES; ++part) {
    await_stage(cursor);
    const ulong weights = swizzled_descriptor(shared_address(stages->rows[cursor->stage]), 128);
    begin_products();
    UNROLL for (int step_number = 0; step_number < 4; ++step_number)
        WIDEN(sums[0], middle[4 * part + step_number], weights + 2 * step_number);
    await_products();
    release_stage(cursor);
  }
  FOR_SUMS(block, index) PIN(sums[block][index]);
}

INLINE void compute_tile(Sizes sizes, local Stages* stages, Cursor* cursor, Work work, uint index,
                         int warp, Peak* peak) {
  const Tile tile = tile_at(sizes, index);
  Targets targets;
  find_targets(sizes, &targets, tile, work.first.images, warp);
  Residuals residuals[2];
  if (RESIDUAL) load_residuals(sizes, residuals[0], &targets, work.buffers);
  TileSums first;
  multiply_tile(sizes, first, stages, cursor, work.first, tile, warp / 4);
  uint4 middle[MIDDLE / 16];
  Peak first_peak = 0;
  finish_first(sizes, middle, first[0], &targets, work.first.buffers, &first_peak);
  report_peak(work.first.buffers.overflow, first_peak);

  UNROLL for (int pass = 0; pass < PASSES; ++pass) {
    Targets next = targets;
    next.first_channel += COLUMNS;
    if (RESIDUAL && pass + 1 < PASSES)
      load_residuals(sizes, residuals[(pass + 1) % 2], &next, work.buffers);
    Sum sums[1][COLUMNS / 2];
    widen(sums, middle, stages, cursor);
    finish_columns(sizes, sums, residuals[pass % 2], targets, work.buffers, peak);
    targets = next;
  }
}

#include "conv/nvidia/ring_kernel.h"
