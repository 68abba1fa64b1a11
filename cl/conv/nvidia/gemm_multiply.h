// The products of nvidia_gemm.cl's consumers.
//
// MULTIPLY  one instruction: a block of 64 rows by all columns, over 32 bytes
#include "conv/nvidia/gemm_load.h"
#include "conv/nvidia/gemm_sums.h"

// A consumer changes its own rows where they lie. The layer is pointwise.
INLINE void apply_prologue(Sizes sizes, local uchar* rows, GemmWork work, Tile tile, uint chunk,
                           int consumer) {
  const uint row_pieces = CHUNK_BYTES / 16;
  const uint item = get_local_id(0) % WARPGROUP;
  const uint first_row = consumer * ROWS / 2 + item / row_pieces;
  const uint piece_number =
      chunk * row_pieces + (item % row_pieces ^ swizzle_of(first_row, CHUNK_BYTES));
  const int channel = FIRST_INPUT(tile.column_tile * COLUMNS) + piece_number * (16 / INPUT_BYTES);
  local uint4* own = (local uint4*)rows + first_row * row_pieces + item % row_pieces;
  if (channel < LAYER.input.stored_channels) {
    UNROLL for (uint row = 0; row < ROWS / 2; row += WARPGROUP / row_pieces) {
      // Rows that are not stored take some cell that exists.
      Cell cell = under_tap(LAYER.window, position_of(sizes, tile, first_row + row), 0, 0);
      cell = (Cell){min(cell.image, work.images - 1), min(cell.y, LAYER.input.height - 1),
                    min(cell.x, LAYER.input.width - 1)};
      uint4 piece = own[row * row_pieces];
      PROLOGUE_ON_PIECE(piece, work.buffers, cell, channel)
      own[row * row_pieces] = piece;
    }
  }
  publish_to_async_units();
  sync_some(1 + consumer, WARPGROUP);
}

INLINE void multiply_stage(TileSums sums, local Stages* stages, uint stage, int consumer, int bytes,
                           Moments moments) {
  const ulong rows = swizzled_descriptor(
      shared_address(stages->rows[stage]) + consumer * ROWS / 2 * CHUNK_BYTES, CHUNK_BYTES);
  const ulong weights = swizzled_descriptor(shared_address(stages->weights[stage]), CHUNK_BYTES);
  begin_products();
  // Descriptors count in pieces.
  UNROLL for (int byte = 0; byte < bytes; byte += 32) {
    UNROLL for (int block = 0; block < BLOCKS; ++block) {
      MULTIPLY(sums[block], rows + (64 * block * CHUNK_BYTES + byte) / 16, weights + byte / 16);
    }
  }
  commit_products();
  if (NORMED) add_moments(moments, stages->rows[stage] + consumer * ROWS / 2 * CHUNK_BYTES);
  await_committed_products(false);
}

INLINE void multiply_tile(Sizes sizes, TileSums sums, local Stages* stages, Cursor* cursor,
                          GemmWork work, Tile tile, int consumer) {
  Moments moments;
  clear_sums(sums, moments);
#pragma unroll 1
  for (uint step_number = tile.first_step; step_number < tile.end_step; ++step_number) {
    await_stage(cursor);
    if (HAS_PROLOGUE) {
      apply_prologue(sizes, stages->rows[cursor->stage], work, tile, step_number % CHUNKS,
                     consumer);
    } else if (GATHERED) {
      publish_to_async_units();
    }
    if (LAST_CHUNK_BYTES < CHUNK_BYTES && step_number % CHUNKS == CHUNKS - 1) {
      // Or the compiler shares the first products of both branches, and ptxas runs them one by one.
      __asm__ volatile("// A short stage.");
      multiply_stage(sums, stages, cursor->stage, consumer, LAST_CHUNK_BYTES, moments);
    } else {
      multiply_stage(sums, stages, cursor->stage, consumer, CHUNK_BYTES, moments);
    }
    release_stage(cursor);
  }
  FOR_SUMS(block, index) PIN(sums[block][index]);
  if (NORMED) normalise(sizes, sums, moments, work.buffers.parameters, tile);
}
