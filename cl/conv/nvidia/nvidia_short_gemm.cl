// A convolution on Hopper's tensor cores that is so short that only its latency counts, and that
// can be a link of a chain. It is nvidia_gemm.cl's product with no producer and no tensor map: a
// work-group owns one tile, and all its work-items copy, as much at once as local memory holds.
//
//   ROWS of 128  +-------------+      ROWS of 64  +-------------+-------------+
//                | warpgroup 0 |                  | warpgroup 0 | warpgroup 1 |
//                +-------------+                  +-------------+-------------+
//                | warpgroup 1 |                   two tiles of COLUMNS, on the same rows
//                +-------------+
//
// STAGES    steps that are in flight
// SLOTS     as many, or all the steps if those are fewer
// MULTIPLY  one instruction: 64 rows by all columns, over 32 bytes
#include "conv/nvidia/gemm_finish.h"

#define ITEMS (2 * WARPGROUP)
#define TILES (128 / ROWS)
#define ROW_PIECES (CHUNK_BYTES / 16)
#define OWN_ROWS DIVIDE_UP(ROWS* ROW_PIECES, ITEMS)
#define MATRIX_PIECES (COLUMNS * ROW_PIECES)

typedef struct __attribute__((aligned(1024))) {
  uchar rows[SLOTS][ROWS * CHUNK_BYTES];
  uint4 weights[SLOTS][TILES * MATRIX_PIECES];
} Stages;

// A work-item copies the same piece of several rows.
typedef struct {
  Cell corners[OWN_ROWS];
  global const uchar* origins[OWN_ROWS];
} Sources;

INLINE uint own_row(int own) { return (own * ITEMS + (uint)get_local_id(0)) / ROW_PIECES; }

INLINE void find_rows(Sizes sizes, Sources* sources, global const void* input, Tile tile,
                      int images) {
  UNROLL for (int own = 0; own < OWN_ROWS; ++own) {
    Cell corner = under_tap(LAYER.window, position_of(sizes, tile, own_row(own)), 0, 0);
    sources->origins[own] =
        (global const uchar*)input + (long)(int)offset_of(LAYER.input, corner, 0) * INPUT_BYTES;
    if (corner.image >= images) corner.y = LAYER.input.height;
    sources->corners[own] = corner;
  }
}

INLINE void copy_rows(Sizes sizes, local uchar* rows, const Sources* sources,
                      global const void* input, uint step_number) {
  const uint piece = get_local_id(0) % ROW_PIECES;
  const uint byte = step_number * CHUNK_BYTES + 16 * piece;
  const uint tap = ALL_TAPS == 1 ? 0 : byte / PIXEL_BYTES;
  const Cell shift = {0, tap / LAYER.window.width * LAYER.window.dilation_y,
                      tap % LAYER.window.width * LAYER.window.dilation_x};
  const uint from_origin =
      offset_of(LAYER.input, shift, 0) * INPUT_BYTES + byte - tap * PIXEL_BYTES;
  UNROLL for (int own = 0; own < OWN_ROWS; ++own) {
    const uint row = own_row(own);
    if (ROWS * ROW_PIECES < ITEMS && row >= ROWS) continue;
    const Cell corner = sources->corners[own];
    const bool inside = (SEGMENT_BYTES % CHUNK_BYTES == 0 || byte < SEGMENT_BYTES) &&
                        contains(LAYER.input, corner.y + shift.y, corner.x + shift.x);
    copy_piece(
        shared_address(rows) + row * CHUNK_BYTES + 16 * (piece ^ swizzle_of(row, CHUNK_BYTES)),
        inside ? sources->origins[own] + from_origin : input, inside);
  }
}

// Those who multiply by a matrix copy it.
INLINE void copy_matrix(local uint4* matrix, global const uint4* weights, uint step_number) {
  const uint copiers = ITEMS / TILES, item = get_local_id(0) % copiers;
  UNROLL for (uint first = 0; first < MATRIX_PIECES; first += copiers) {
    if (first + copiers > MATRIX_PIECES && first + item >= MATRIX_PIECES) continue;
    copy_piece(shared_address(matrix + first + item),
               weights + step_number * MATRIX_PIECES + first + item, true);
  }
}

kernel WORK_GROUP(ITEMS) void convolve(CONVOLUTION_PARAMETERS, global const uint4* weights,
                                       global uint* arrivals, global Sums* partial_sums) {
  LOCAL(Stages, stages);
  const Sizes sizes = table.at;
  const uint group = get_group_id(0);
  const int warp = warp_id(), side = warp / TILE_WARPS, tile_warp = warp % TILE_WARPS;
  const Tile tile = tile_at(sizes, (group / SPLITS * TILES + side) * SPLITS + group % SPLITS);
  const uint steps = SPLITS > 1 ? tile.end_step - tile.first_step : CHUNKS;
  const uint first_step = SPLITS > 1 ? tile.first_step : 0;
  weights += tile.column_tile * CHUNKS * MATRIX_PIECES;
#pragma unroll 1
  for (uint turn = 0; turn < min(steps, (uint)STAGES); ++turn)
    copy_matrix(stages->weights[turn] + side * MATRIX_PIECES, weights, first_step + turn);
  Sources sources;
  find_rows(sizes, &sources, INPUT_DATA, tile, images);
  Targets targets;
  find_targets(sizes, &targets, tile, images, tile_warp);

  pass(GATE);
#pragma unroll 1
  for (uint turn = 0; turn < STAGES; ++turn) {
    if (turn < steps) copy_rows(sizes, stages->rows[turn], &sources, INPUT_DATA, first_step + turn);
    commit_copies();
  }
  Residuals residuals;
  if (RESIDUAL) load_residuals(sizes, residuals, &targets, BUFFERS);
  if (lane_id() < COLUMNS / 8) {
    const int channel =
        min(tile.column_tile * COLUMNS + 8 * lane_id(), LAYER.output.stored_channels - 8);
    __asm__ volatile("prefetch.global.L1 [%0];" ::"l"(
        parameters + channel + (NORMED ? warp % 2 * LAYER.output.stored_channels : 0)));
  }

  TileSums sums;
  Moments moments;
  clear_sums(sums, moments);
#pragma unroll 1
  for (uint turn = 0, slot = 0, spent = STAGES - 2; turn < steps; ++turn) {
    // Past the barrier, this step has landed and the products of the last but one are done.
    AWAIT_COPIES_BUT(STAGES - 3);
    publish_to_async_units();
    barrier(CLK_LOCAL_MEM_FENCE);
    local const uchar* rows = stages->rows[slot] + tile_warp / 4 * 64 * CHUNK_BYTES;
    const ulong left = swizzled_descriptor(shared_address(rows), CHUNK_BYTES);
    const ulong right = swizzled_descriptor(
        shared_address(stages->weights[slot] + side * MATRIX_PIECES), CHUNK_BYTES);
    begin_products();
    UNROLL for (int piece = 0; piece < ROW_PIECES; piece += 2)
        MULTIPLY(sums[0], left + piece, right + piece);
    commit_products();
    if (CHUNKS > STAGES && turn >= 2 && turn + STAGES - 2 < steps) {
      const uint later = first_step + turn + STAGES - 2;
      copy_rows(sizes, stages->rows[spent], &sources, INPUT_DATA, later);
      copy_matrix(stages->weights[spent] + side * MATRIX_PIECES, weights, later);
    }
    if (turn >= 2) commit_copies();
    if (NORMED) add_moments(moments, rows);
    await_committed_products(true);
    slot = slot + 1 == STAGES ? 0 : slot + 1;
    spent = spent + 1 == STAGES ? 0 : spent + 1;
  }
  await_committed_products(false);
  FOR_SUMS(block, index) PIN(sums[block][index]);
  if (NORMED) normalise(sizes, sums, moments, parameters, tile);
  if (SPLITS > 1 && !add_up_splits(sizes, sums, arrivals, partial_sums, tile, tile_warp)) return;
  Peak peak = 0;
  finish_columns(sizes, sums, residuals, targets, BUFFERS, &peak);
  report_peak(BUFFERS.overflow, peak);
}
