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
// A pooled layer's box is 2, 4 or 8 wide, so that the four rows of a cell lie within one warp.
#include "conv/nvidia/gemm_multiply.h"
// After the prologue, since it changes how a list reads its operands.
#include "conv/nvidia/gemm_finish.h"

#define KERNEL_PARAMETERS CONVOLUTION_PARAMETERS, GEMM_PARAMETERS
#define WORK GEMM_WORK(BUFFERS)
#define STAGE_PARAMETERS(room, items) \
  work.buffers.parameters = stage_parameters(room, parameters, PARAMETER_PIECES, items)
typedef GemmWork Work;

INLINE void prepare_stages(Sizes sizes, local Stages* stages, Work work) {
  prepare_source(sizes, work);
}

INLINE void load_tile(Sizes sizes, local Stages* stages, Cursor* cursor, Work work, uint index) {
  load_operands(sizes, stages, cursor, work, tile_at(sizes, index));
}

INLINE void compute_tile(Sizes sizes, local Stages* stages, Cursor* cursor, Work work, uint index,
                         int warp, Peak* peak) {
  const Tile tile = tile_at(sizes, index);
  Targets targets;
  find_targets(sizes, &targets, tile, work.images, warp);
  Residuals residuals;
  if (RESIDUAL) load_residuals(sizes, residuals, &targets, work.buffers);
  TileSums sums;
  multiply_tile(sizes, sums, stages, cursor, work, tile, warp / 4);
  if (SPLITS > 1 && !add_up_splits(sizes, sums, work.arrivals, work.partial_sums, tile, warp))
    return;
  finish_columns(sizes, sums, residuals, targets, work.buffers, peak);
}

#include "conv/nvidia/ring_kernel.h"
