// A layer of cl/layers/each_vector.cl as a link of a chain, with the two functions that mma_block.h
// has. A block is one vector for each work-item.
#include "conv/nvidia/mma.h"

#define LINK_VECTORS(images) (cell_count(OUTPUT, images, 1) * OUTPUT_VECTORS)

INLINE uint count_blocks(Sizes sizes, int images) {
  return DIVIDE_UP(LINK_VECTORS(images), WARPS * WARP);
}

INLINE void run_block(Sizes sizes, uint block, Buffers buffers, global const uint4* weights,
                      int images, local Partials partials, Gate gate) {
  const uint index = block * WARPS * WARP + get_local_id(0);
  const Cell cell = cell_at(OUTPUT, index / OUTPUT_VECTORS, 1);
  const int channel = index % OUTPUT_VECTORS * VECTOR_WIDTH;
  pass(gate);
  if (index >= LINK_VECTORS(images)) return;
  put_clamped(OUTPUT, buffers.output, cell, channel,
              clamp_to(result_at(sizes, buffers, cell, channel), LOW, HIGH), buffers.overflow);
}
