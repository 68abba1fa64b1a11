// A small batch splits the channel sum into SLICES, which `reduce` adds up.
// Partial sums are [row][slice][PARTIAL_COLUMNS], and rows count the corners of each cell in turn.
#include "conv/convolution.h"

INLINE uint partial_at(Sizes sizes, uint row, int slice, int column) {
  return ((row * SLICES + slice) * PARTIAL_COLUMNS + column) / VECTOR_WIDTH;
}

// One index is a vector of channels of one output cell.
kernel WORK_GROUP(GROUP_SIZE) void reduce(CONVOLUTION_PARAMETERS, global const Sums* partial_sums) {
  const Sizes sizes = table.at;
  const int vectors = LAYER.output.stored_channels / VECTOR_WIDTH;
  FOR_OWN_INDICES(index, cell_count(LAYER.output, images, IMAGE_GROUP) * vectors) {
    const Cell cell = cell_at(LAYER.output, index / vectors, IMAGE_GROUP);
    if (cell.image >= images) continue;
    const int channel = index % vectors * VECTOR_WIDTH;
    Sums best = 0;
    UNROLL for (int corner = 0; corner < corner_count(LAYER); ++corner) {
      const uint row = index / vectors * corner_count(LAYER) + corner;
      Sums total = 0;
      for (int slice = 0; slice < SLICES; ++slice) {
        total += partial_sums[partial_at(sizes, row, slice, channel)];
      }
      best = corner == 0 ? total : POOLED(best, total);
    }
    finish(sizes, LAYER, BUFFERS, cell, channel, best);
  }
}
