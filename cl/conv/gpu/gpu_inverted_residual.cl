// A pointwise convolution that expands, a depthwise one, and with PROJECTS a pointwise one that
// projects, in one kernel (Lavin, arXiv:2404.03617). Channels-last in and out.
//
// A work-group owns TILE_HEIGHT x TILE_WIDTH output cells, and goes through the expanded channels
// in chunks of 32:
//
//   input --expand--> patch --depthwise--> mixed --project--> sums, in registers
//                     local                local
//
// The patch has the PATCH_HEIGHT x PATCH_WIDTH pixels under the tile. Both products are
// warp_product.h's. In the depthwise layer a work-item owns a quad of channels of RUN cells below
// one another. Its weights are [tap][channel] floats.
//
// ASK_FOR_RESIDENTS  where the compiler can be told, how many work-groups should share a compute
// unit
#include "conv/gpu/warp_product.h"

#define WARPS 8
#define CHUNK 32
#define CHUNKS DIVIDE_UP(layer_0(sizes).output.stored_channels, CHUNK)
#define PATCH_PIXELS (PATCH_HEIGHT * PATCH_WIDTH)
#define TILE_CELLS (TILE_HEIGHT * TILE_WIDTH)
#define PATCH_BLOCKS DIVIDE_UP(PATCH_PIXELS, 16 * WARPS)
#define TILE_BLOCKS DIVIDE_UP(TILE_CELLS, 16 * WARPS)
#define RUN DIVIDE_UP(TILE_HEIGHT, WARPS* WARP / 8 / TILE_WIDTH)
// Quads from pixel to pixel. Floats need a spare one to spread a column over the banks.
#define PITCH (TENSOR_CORES ? 8 : 9)

#define FOR_QUADS(side, four) \
  UNROLL for (int side = 0; side < 2; ++side) UNROLL for (int four = 0; four < 2; ++four)

INLINE int first_row(int block) { return (block * WARPS + get_local_id(0) / WARP) * 16; }

INLINE Cell cell_in(Cell corner, uint width, uint index) {
  const Cell cell = {corner.image, corner.y + index / width, corner.x + index % width};
  return cell;
}

// Channels that only fill a chunk up take the parameters of the last, and meet zero weights.
INLINE int stored_channel(Convolution layer, int channel) {
  return layer.output.stored_channels % CHUNK == 0 ? channel
                                                   : min(channel, layer.output.stored_channels - 4);
}

INLINE void expand(Sizes sizes, local Quad* patch, Buffers buffers, global const uint4* weights,
                   Cell corner, int chunk, uint* peak) {
  const Tensor input = layer_0(sizes).input;
  const int steps = DIVIDE_UP(input.channels, STEP_CHANNELS);
  BlockSums sums[PATCH_BLOCKS];
  UNROLL for (int block = 0; block < PATCH_BLOCKS; ++block) FOR_QUADS(side, four)
      sums[block][side][four] = 0;
#pragma unroll 2
  for (int step_number = 0; step_number < steps; ++step_number) {
    StepWeights own;
    load_step(own, weights + (chunk * steps + step_number) * STEP_VECTORS);
    UNROLL for (int block = 0; block < PATCH_BLOCKS; ++block) {
      if (block == PATCH_BLOCKS - 1 && first_row(block) >= PATCH_PIXELS) break;
      Quad rows[2];
      UNROLL for (int side = 0; side < 2; ++side) {
        // Pixels in the padding read the nearest one, and are then replaced.
        const Cell cell = cell_in(corner, PATCH_WIDTH, first_row(block) + 8 * side + warp_row());
        const Cell nearest = {cell.image, clamp(cell.y, 0, input.height - 1),
                              clamp(cell.x, 0, input.width - 1)};
        rows[side] = load_quad(input.element, buffers.tensors[0],
                               offset_of(input, nearest, 4 * step_quad(step_number)));
      }
      multiply_step(sums[block], rows, own);
    }
  }
  UNROLL for (int block = 0; block < PATCH_BLOCKS; ++block) {
    FOR_QUADS(side, four) {
      const int pixel = first_row(block) + 8 * side + warp_row();
      if (block == PATCH_BLOCKS - 1 && pixel >= PATCH_PIXELS) continue;
      const Cell cell = cell_in(corner, PATCH_WIDTH, pixel);
      const int channel = stored_channel(layer_0(sizes), chunk * CHUNK + warp_column() + 4 * four);
      const ChannelParameters parameters =
          load_parameters(layer_0(sizes), buffers.parameters, channel);
      const Quad result = quad_of(
          layer_0(sizes),
          result_of_0(sizes, buffers, parameters, cell, channel, sums[block][side][four]), peak);
      patch[pixel * PITCH + warp_column() / 4 + four] =
          contains(input, cell.y, cell.x) ? result : (Quad)0;
    }
  }
}

INLINE void store_result(Convolution layer, Buffers buffers, Cell cell, int channel, Floats values,
                         uint* peak) {
#if TENSOR_CORES
  store_quad(layer, address_of(layer.output, buffers.output, cell, channel), values, peak);
#else
  store(layer.output.element, buffers.output, offset_of(layer.output, cell, channel),
        clamp_to(values, layer.low, layer.high), buffers.overflow);
#endif
}

INLINE void add_run(Sizes sizes, Floats sums[RUN], local const Quad* patch,
                    global const float* weights, int first_y, int x) {
  const Window window = layer_1(sizes).window;
  UNROLL for (int y = 0; y < RUN; ++y) sums[y] = 0;
  UNROLL for (int tap_x = 0; tap_x < window.width; ++tap_x) {
    UNROLL for (int row = 0; row < (RUN - 1) * window.stride_y + window.height; ++row) {
      const int patch_y = first_y * window.stride_y + row;
      const int pixel =
          (TILE_HEIGHT % RUN == 0 ? patch_y : min(patch_y, PATCH_HEIGHT - 1)) * PATCH_WIDTH +
          x * window.stride_x + tap_x;
      const Floats values = floats_of(layer_1(sizes).input.element, patch[pixel * PITCH]);
      UNROLL for (int y = 0; y < RUN; ++y) {
        const int tap_y = row - y * window.stride_y;
        if (tap_y < 0 || tap_y >= window.height) continue;
        sums[y] =
            fast_fma(values,
                     *(global const Floats*)(weights + (tap_y * window.width + tap_x) *
                                                           layer_1(sizes).output.stored_channels),
                     sums[y]);
      }
    }
  }
}

INLINE void mix_pixels(Sizes sizes, local Quad* mixed, local const Quad* patch, Buffers buffers,
                       global const float* weights, Cell corner, int chunk, uint* peak) {
  const int four = get_local_id(0) % 8;
  const int x = get_local_id(0) / 8 % TILE_WIDTH;
  const int first_y = get_local_id(0) / 8 / TILE_WIDTH * RUN;
  const int channel = stored_channel(layer_1(sizes), chunk * CHUNK + 4 * four);
  if (first_y >= TILE_HEIGHT || (!PROJECTS && channel != chunk * CHUNK + 4 * four)) return;
  Floats sums[RUN];
  add_run(sizes, sums, patch + four, weights + channel, first_y, x);

  const ChannelParameters parameters = load_parameters(layer_1(sizes), buffers.parameters, channel);
  UNROLL for (int y = 0; y < RUN; ++y) {
    const Cell cell = {corner.image, corner.y + first_y + y, corner.x + x};
    const bool exists =
        (layer_1(sizes).output.height % TILE_HEIGHT == 0 ||
         cell.y < layer_1(sizes).output.height) &&
        (layer_1(sizes).output.width % TILE_WIDTH == 0 || cell.x < layer_1(sizes).output.width);
    if (TILE_HEIGHT % RUN != 0 && first_y + y >= TILE_HEIGHT) break;
    const Floats values =
        exists ? result_of_1(sizes, buffers, parameters, cell, channel, sums[y]) : (Floats)0;
    if (PROJECTS) {
      mixed[((first_y + y) * TILE_WIDTH + x) * PITCH + four] =
          quad_of(layer_1(sizes), values, peak);
    } else if (exists) {
      store_result(layer_1(sizes), buffers, cell, channel, values, peak);
    }
  }
}

#if PROJECTS
typedef BlockSums Projections[TILE_BLOCKS][SPANS];  // A span is 32 output channels.

#define FOR_PROJECTIONS(block, span)                       \
  UNROLL for (int block = 0; block < TILE_BLOCKS; ++block) \
      UNROLL for (int span = 0; span < SPANS; ++span)

INLINE void project(Sizes sizes, Projections sums, local const Quad* mixed,
                    global const uint4* weights, int chunk) {
  const int steps = CHUNK / STEP_CHANNELS;
  if (first_row(0) >= TILE_CELLS) return;
#pragma unroll 2
  for (int step_number = 0; step_number < steps; ++step_number) {
    FOR_PROJECTIONS(block, span) {
      StepWeights own;
      load_step(own, weights + ((span * CHUNKS + chunk) * steps + step_number) * STEP_VECTORS);
      Quad rows[2];
      UNROLL for (int side = 0; side < 2; ++side) {
        rows[side] = mixed[min(first_row(block) + 8 * side + warp_row(), TILE_CELLS - 1) * PITCH +
                           step_quad(step_number)];
      }
      multiply_step(sums[block][span], rows, own);
    }
  }
}

INLINE void finish_tile(Sizes sizes, Projections sums, Buffers buffers, Cell corner) {
  uint peak = 0;
  FOR_PROJECTIONS(block, span) FOR_QUADS(side, four) {
    const int index = first_row(block) + 8 * side + warp_row();
    const Cell cell = cell_in(corner, TILE_WIDTH, index);
    const int channel = 32 * span + warp_column() + 4 * four;
    const bool stored = index < TILE_CELLS && contains(layer_2(sizes).output, cell.y, cell.x) &&
                        channel < layer_2(sizes).output.stored_channels;
    // All results before any store, so that the loads of a residual are in flight together.
    const int own = stored ? channel : 0;
    sums[block][span][side][four] =
        result_of_2(sizes, buffers, load_parameters(layer_2(sizes), buffers.parameters, own),
                    stored ? cell : corner, own, sums[block][span][side][four]);
  }
  FOR_PROJECTIONS(block, span) FOR_QUADS(side, four) {
    const int index = first_row(block) + 8 * side + warp_row();
    const Cell cell = cell_in(corner, TILE_WIDTH, index);
    const int channel = 32 * span + warp_column() + 4 * four;
    if (index >= TILE_CELLS || !contains(layer_2(sizes).output, cell.y, cell.x) ||
        channel >= layer_2(sizes).output.stored_channels)
      continue;
    store_result(layer_2(sizes), buffers, cell, channel, sums[block][span][side][four], &peak);
  }
  report_peak(buffers.overflow, peak);
}
#endif

kernel WORK_GROUP(WARPS* WARP) void convolve(LAYER_PARAMETERS, MEMBER_PARAMETERS,
                                             global const uint4* expanding,
                                             global const float* mixing,
                                             global const uint4* projecting) {
  local Quad patch[PATCH_PIXELS * PITCH] __attribute__((aligned(16)));
  local Quad mixed[PROJECTS ? TILE_CELLS * PITCH : 1] __attribute__((aligned(16)));
  const Sizes sizes = table.at;
  ASK_FOR_RESIDENTS
  const Tensor tiles = {.height = DIVIDE_UP(layer_1(sizes).output.height, TILE_HEIGHT),
                        .width = DIVIDE_UP(layer_1(sizes).output.width, TILE_WIDTH)};
  const Cell tile = cell_at(tiles, get_group_id(0), 1);
  const Cell corner = {tile.image, tile.y * TILE_HEIGHT, tile.x * TILE_WIDTH};
#if PROJECTS
  Projections sums;
  FOR_PROJECTIONS(block, span) FOR_QUADS(side, four) sums[block][span][side][four] = 0;
#endif
  uint expanded_peak = 0, mixed_peak = 0;
#pragma unroll 1
  for (int chunk = 0; chunk < CHUNKS; ++chunk) {
    expand(sizes, patch, BUFFERS_0, expanding, under_tap(layer_1(sizes).window, corner, 0, 0),
           chunk, &expanded_peak);
    barrier(CLK_LOCAL_MEM_FENCE);
    mix_pixels(sizes, mixed, patch, BUFFERS_1, mixing, corner, chunk, &mixed_peak);
    barrier(CLK_LOCAL_MEM_FENCE);
#if PROJECTS
    project(sizes, sums, mixed, projecting, chunk);
#endif
  }
  report_peak(BUFFERS_0.overflow, expanded_peak);
  report_peak(BUFFERS_1.overflow, mixed_peak);
#if PROJECTS
  finish_tile(sizes, sums, BUFFERS_2, corner);
#endif
}
