// Any convolution on Hopper's tensor cores, as an implicit matrix product of cells by weights
// (Chetlur et al., arXiv:1410.0759). Channels-last in, any layout out. gemm_tile.h has the tiles
// and gemm_load.h the producer; here are the consumers.
//
//                 COLUMNS output channels
//               +-------------------------+
//   consumer 0  |  BLOCKS x 64 cells      |   A work-item holds two rows of each block. Weights are
//               +-------------------------+   packed so that its columns are runs of RUN adjacent
//   consumer 1  |  BLOCKS x 64 cells      |   channels, which it stores as they lie: four
//   work-items
//               +-------------------------+   make a span of 4 x RUN.
//
// A pooled layer's box is 8 wide, so a work-item's two rows and its neighbour's make one cell.
//
// MULTIPLY  one instruction: a block by all columns, over 32 bytes
// RESIDUAL  the input, of the output's own shape and type, that is loaded ahead of the sum; or 0
// RESIDUAL_TENSOR  its Tensor
#include "conv/nvidia/gemm_load.h"

#define BLOCKS (ROWS / 128)
#define SPANS (COLUMNS / (4 * RUN))
#define OUTPUT_BYTES element_size(LAYER.output.element)
#define HALVES (LAYER.pooled ? 1 : 2)

#define FOR_OWN_ROWS(block, side)                     \
  UNROLL for (int block = 0; block < BLOCKS; ++block) \
      UNROLL for (int side = 0; side < HALVES; ++side)
#define FOR_SUMS(block, index)                        \
  UNROLL for (int block = 0; block < BLOCKS; ++block) \
      UNROLL for (int index = 0; index < COLUMNS / 2; ++index)

typedef Sum TileSums[BLOCKS][COLUMNS / 2];

// A consumer changes its own rows where they lie. The layer is pointwise.
INLINE void apply_prologue(local uchar* rows, Work work, Tile tile, uint chunk, int consumer) {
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
      Cell cell = under_tap(LAYER.window, position_of(tile, first_row + row), 0, 0);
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

INLINE void multiply_stage(TileSums sums, local Stages* stages, uint stage, int consumer,
                           int bytes) {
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
  await_products();
}

INLINE void multiply_tile(TileSums sums, local Stages* stages, Cursor* cursor, Work work, Tile tile,
                          int consumer) {
  FOR_SUMS(block, index) {
    sums[block][index] = 0;
    PIN(sums[block][index]);
  }
#pragma unroll 1
  for (uint step = tile.first_step; step < tile.end_step; ++step) {
    await_stage(cursor);
    if (HAS_PROLOGUE) {
      apply_prologue(stages->rows[cursor->stage], work, tile, step % CHUNKS, consumer);
    } else if (GATHERED) {
      publish_to_async_units();
    }
    if (LAST_CHUNK_BYTES < CHUNK_BYTES && step % CHUNKS == CHUNKS - 1) {
      multiply_stage(sums, stages, cursor->stage, consumer, LAST_CHUNK_BYTES);
    } else {
      multiply_stage(sums, stages, cursor->stage, consumer, CHUNK_BYTES);
    }
    release_stage(cursor);
  }
  FOR_SUMS(block, index) PIN(sums[block][index]);
}

// Every split stores its sums. The warp that does so last adds them up, always in the same order,
// and returns true.
INLINE bool add_up_splits(TileSums sums, Work work, Tile tile, int warp) {
  const uint own = tile.number * CONSUMER_WARPS + warp;
  const uint quads = BLOCKS * COLUMNS / 8;
  global Sums* partial = work.partial_sums + own * SPLITS * quads * WARP + lane_id();
  Sum* flat = (Sum*)sums;
  UNROLL for (int quad = 0; quad < quads; ++quad) {
    partial[(tile.split * quads + quad) * WARP] =
        (Sums)(flat[4 * quad], flat[4 * quad + 1], flat[4 * quad + 2], flat[4 * quad + 3]);
  }
  sync_warp();
  if (from_first_lane(lane_id() == 0 ? count_arrival(&work.arrivals[own], SPLITS) : 0) < SPLITS - 1)
    return false;
  sync_warp();
  UNROLL for (int quad = 0; quad < quads; ++quad) {
    Sums total = 0;
    UNROLL for (int split = 0; split < SPLITS; ++split) total +=
        partial[(split * quads + quad) * WARP];
    flat[4 * quad] = total.x, flat[4 * quad + 1] = total.y, flat[4 * quad + 2] = total.z,
             flat[4 * quad + 3] = total.w;
  }
  return true;
}

// Four adjacent channels of one of the work-item's rows or, if pooled, of its cell.
INLINE Sums quad_at(const Sum* sums, int side, int quad) {
  const Sum* own = sums + 8 * quad + 2 * side;
  const Sums values = (Sums)(own[0], own[1], own[4], own[5]);
  if (!LAYER.pooled) return values;
  const Sums column = larger_sums(values, (Sums)(own[2], own[3], own[6], own[7]));
  return larger_sums(column,
                     (Sums)(swap_across_lanes(column.x, 4), swap_across_lanes(column.y, 4),
                            swap_across_lanes(column.z, 4), swap_across_lanes(column.w, 4)));
}

// The output cells of a work-item's rows.
typedef struct {
  Cell cells[BLOCKS][2];
  bool stored[BLOCKS][2];
  int first_channel;
} Targets;

INLINE void find_targets(Targets* targets, Tile tile, int images, int warp) {
  FOR_OWN_ROWS(block, side) {
    Cell cell = position_of(
        tile, (warp / 4 * BLOCKS + block) * 64 + warp % 4 * 16 + 8 * side + lane_id() / 4);
    const bool leads = !LAYER.pooled || cell.x % 2 == 0;
    if (LAYER.pooled) cell.y /= 2, cell.x /= 2;
    targets->cells[block][side] = cell;
    targets->stored[block][side] =
        leads && cell.image < images && (!BOXED || contains(LAYER.output, cell.y, cell.x));
  }
  targets->first_channel = tile.column_tile * COLUMNS + lane_id() % 4 * RUN;
}

INLINE bool has_channel(int channel) {
  return LAYER.output.stored_channels % COLUMNS == 0 || channel < LAYER.output.stored_channels;
}

// Where spans are a constant distance apart, the compiler is shown so.
INLINE global uchar* run_in(Tensor tensor, global const void* data, Cell cell, int first_channel,
                            int span) {
  if (tensor.order == IMAGE_TILED && RUN * OUTPUT_BYTES < 16)
    return address_of(tensor, data, cell, first_channel + span * 4 * RUN);
  return address_of(tensor, address_of(tensor, data, cell, first_channel), (Cell){0, 0, 0},
                    span * 4 * RUN);
}

typedef uint4 Residuals[BLOCKS][2][SPANS];

INLINE void load_residuals(Residuals residuals, const Targets* targets, Buffers buffers) {
  UNROLL for (int span = 0; span < SPANS; ++span) {
    FOR_OWN_ROWS(block, side) {
      residuals[block][side][span] = 0;
      if (!targets->stored[block][side] ||
          targets->first_channel + span * 4 * RUN >= RESIDUAL_TENSOR.stored_channels)
        continue;
      residuals[block][side][span] =
          load_words(run_in(RESIDUAL_TENSOR, buffers.tensors[RESIDUAL], targets->cells[block][side],
                            targets->first_channel, span),
                     RUN * OUTPUT_BYTES);
    }
  }
}

#undef OPERAND_AT
#define OPERAND_AT(buffers, index, tensor, cell, channel) \
  (index == RESIDUAL ? residual : broadcast_at(tensor, (buffers).tensors[index], cell, channel))

INLINE uint4 finish_run(const Sums quads[RUN / 4], const ChannelParameters parameters[RUN / 4],
                        uint4 loaded, Buffers buffers, Cell cell, int first_channel, Peak* peak) {
  const uint residual_words[4] = {loaded.x, loaded.y, loaded.z, loaded.w};
  uint words[4] = {0, 0, 0, 0};
  UNROLL for (int quad = 0; quad < RUN / 4; ++quad) {
    const int channel = first_channel + 4 * quad;
    const Floats residual =
        unpacked_quad(LAYER.output.element, residual_words + quad * OUTPUT_BYTES);
    Floats values = add_bias(parameters[quad], quads[quad]);
    EPILOGUE(values, buffers, cell, channel)
    const uint4 packed = packed_quad(LAYER, values, peak);
    const uint parts[4] = {packed.x, packed.y, packed.z, packed.w};
    UNROLL for (int word = 0; word < OUTPUT_BYTES; ++word) words[quad * OUTPUT_BYTES + word] =
        parts[word];
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}

INLINE void compute_tile(local Stages* stages, Cursor* cursor, Work work, uint index, int warp,
                         Peak* peak) {
  const Tile tile = tile_at(index);
  const Buffers buffers = work.buffers;
  Targets targets;
  find_targets(&targets, tile, work.images, warp);
  Residuals residuals;
  if (RESIDUAL) load_residuals(residuals, &targets, buffers);

  TileSums sums;
  multiply_tile(sums, stages, cursor, work, tile, warp / 4);
  if (SPLITS > 1 && !add_up_splits(sums, work, tile, warp)) return;

  UNROLL for (int span = 0; span < SPANS; ++span) {
    const int channel = targets.first_channel + span * 4 * RUN;
    ChannelParameters parameters[RUN / 4];
    UNROLL for (int quad = 0; quad < RUN / 4; ++quad) {
      parameters[quad] = load_parameters(LAYER, buffers.parameters,
                                         (has_channel(channel) ? channel : 0) + 4 * quad);
    }
    FOR_OWN_ROWS(block, side) {
      Sums quads[RUN / 4];
      UNROLL for (int quad = 0; quad < RUN / 4; ++quad) quads[quad] =
          quad_at(sums[block], side, span * RUN / 4 + quad);
      if (!targets.stored[block][side] || !has_channel(channel)) continue;
      const Cell cell = targets.cells[block][side];
      store_words(run_in(LAYER.output, buffers.output, cell, targets.first_channel, span),
                  finish_run(quads, parameters, RESIDUAL ? residuals[block][side][span] : 0,
                             buffers, cell, channel, peak),
                  RUN * OUTPUT_BYTES);
    }
  }
}

#include "conv/nvidia/ring_kernel.h"
