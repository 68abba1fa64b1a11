// Any convolution on NVIDIA's tensor cores from Ampere on. A work-group owns one block
// of mma_block.h.
#include "conv/nvidia/mma_block.h"

kernel WORK_GROUP(WARPS* WARP) void convolve(CONVOLUTION_PARAMETERS, global const uint4* weights) {
  local Partials partials;
  const Sizes sizes = table.at;
  run_block(sizes, get_group_id(0), BUFFERS, weights, images, partials, (Gate){0, 0});
}
