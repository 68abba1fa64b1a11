// The epilogue of a warpgroup's sums, for COLUMNS channels of LAYER.
//
// RESIDUAL         the input, of the output's own shape and type, that is loaded ahead; or 0
// RESIDUAL_TENSOR  its Tensor
#include "conv/nvidia/gemm_sums.h"

#define SPANS (COLUMNS / (4 * RUN))
#define OUTPUT_BYTES element_size(LAYER.output.element)
#define SIDES (LAYER.pooled && BOX_WIDTH == 8 ? 1 : 2)

#define FOR_OWN_ROWS(block, side)                     \
  UNROLL for (int block = 0; block < BLOCKS; ++block) \
      UNROLL for (int side = 0; side < SIDES; ++side)

INLINE Sums swap_quad(Sums four, int mask) {
  return (Sums)(swap_across_lanes(four.x, mask), swap_across_lanes(four.y, mask),
                swap_across_lanes(four.z, mask), swap_across_lanes(four.w, mask));
}

// Four adjacent channels of one of the work-item's rows or, if pooled, of its cell.
INLINE Sums quad_at(Sizes sizes, const Sum* sums, int side, int four) {
  const Sum* own = sums + 8 * four + 2 * side;
  const Sums values = (Sums)(own[0], own[1], own[4], own[5]);
  if (!LAYER.pooled) return values;
  const Sums below =
      SIDES == 1 ? (Sums)(own[2], own[3], own[6], own[7]) : swap_quad(values, 4 * BOX_WIDTH);
  const Sums column = larger_sums(values, below);
  return larger_sums(column, swap_quad(column, 4));
}

// The output cells of a work-item's rows.
typedef struct {
  Cell cells[BLOCKS][2];
  bool stored[BLOCKS][2];
  int first_channel;
} Targets;

INLINE void find_targets(Sizes sizes, Targets* targets, Tile tile, int images, int warp) {
  FOR_OWN_ROWS(block, side) {
    Cell cell = position_of(
        sizes, tile, (warp / 4 * BLOCKS + block) * 64 + warp % 4 * 16 + 8 * side + lane_id() / 4);
    const bool leads = !LAYER.pooled || (cell.x % 2 == 0 && cell.y % 2 == 0);
    if (LAYER.pooled) cell.y /= 2, cell.x /= 2;
    targets->cells[block][side] = cell;
    targets->stored[block][side] =
        leads && cell.image < images && (!BOXED || contains(LAYER.output, cell.y, cell.x));
  }
  targets->first_channel = tile.column_tile * COLUMNS + lane_id() % 4 * RUN;
}

INLINE bool has_channel(Sizes sizes, int channel) {
  return LAYER.output.stored_channels == COLUMN_TILES * COLUMNS ||
         channel < LAYER.output.stored_channels;
}

// Where spans are a constant distance apart, the compiler is shown so.
INLINE global uchar* run_in(Sizes sizes, Tensor tensor, global const void* data, Cell cell,
                            int first_channel, int span) {
  if (tensor.order == IMAGE_TILED && RUN * OUTPUT_BYTES < 16)
    return address_of(tensor, data, cell, first_channel + span * 4 * RUN);
  return address_of(tensor, address_of(tensor, data, cell, first_channel), (Cell){0, 0, 0},
                    span * 4 * RUN);
}

typedef uint4 Residuals[BLOCKS][2][SPANS];

INLINE void load_residuals(Sizes sizes, Residuals residuals, const Targets* targets,
                           Buffers buffers) {
  UNROLL for (int span = 0; span < SPANS; ++span) {
    FOR_OWN_ROWS(block, side) {
      residuals[block][side][span] = 0;
      if (!targets->stored[block][side] ||
          targets->first_channel + span * 4 * RUN >= RESIDUAL_TENSOR.stored_channels)
        continue;
      residuals[block][side][span] =
          load_words(run_in(sizes, RESIDUAL_TENSOR, buffers.tensors[RESIDUAL],
                            targets->cells[block][side], targets->first_channel, span),
                     RUN * OUTPUT_BYTES);
    }
  }
}

#undef OPERAND_AT
#define OPERAND_AT(buffers, index, tensor, cell, channel) \
  (index == RESIDUAL ? residual : broadcast_at(tensor, (buffers).tensors[index], cell, channel))

INLINE uint4 finish_run(Sizes sizes, const Sums quads[RUN / 4],
                        const ChannelParameters parameters[RUN / 4], uint4 loaded, Buffers buffers,
                        Cell cell, int first_channel, Peak* peak) {
  const uint residual_words[4] = {loaded.x, loaded.y, loaded.z, loaded.w};
  uint words[4] = {0, 0, 0, 0};
  UNROLL for (int four = 0; four < RUN / 4; ++four) {
    const int channel = first_channel + 4 * four;
    const Floats residual =
        unpacked_quad(LAYER.output.element, residual_words + four * OUTPUT_BYTES);
    Floats values = add_bias(parameters[four], quads[four]);
    EPILOGUE(values, buffers, cell, channel)
    const uint4 packed = packed_quad(LAYER, values, peak);
    const uint parts[4] = {packed.x, packed.y, packed.z, packed.w};
    UNROLL for (int word = 0; word < OUTPUT_BYTES; ++word) words[four * OUTPUT_BYTES + word] =
        parts[word];
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}

INLINE void finish_columns(Sizes sizes, const Sum sums[BLOCKS][COLUMNS / 2], Residuals residuals,
                           Targets targets, Buffers buffers, Peak* peak) {
  UNROLL for (int span = 0; span < SPANS; ++span) {
    const int channel = targets.first_channel + span * 4 * RUN;
    ChannelParameters parameters[RUN / 4];
    UNROLL for (int four = 0; four < RUN / 4; ++four) {
      parameters[four] = load_parameters(LAYER, buffers.parameters,
                                         (has_channel(sizes, channel) ? channel : 0) + 4 * four);
    }
    FOR_OWN_ROWS(block, side) {
      Sums quads[RUN / 4];
      UNROLL for (int four = 0; four < RUN / 4; ++four) quads[four] =
          quad_at(sizes, sums[block], side, span * RUN / 4 + four);
      if (!targets.stored[block][side] || !has_channel(sizes, channel)) continue;
      const Cell cell = targets.cells[block][side];
      store_words(run_in(sizes, LAYER.output, buffers.output, cell, targets.first_channel, span),
                  finish_run(sizes, quads, parameters, RESIDUAL ? residuals[block][side][span] : 0,
                             buffers, cell, channel, peak),
                  RUN * OUTPUT_BYTES);
    }
  }
}
