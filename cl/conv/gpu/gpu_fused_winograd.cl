// Winograd's F(4x4, 3x3) in one kernel, on any GPU with 256 registers for a work-item: transformed
// patches and products pass through local memory only (Lavin and Gray, arXiv:1509.09308).
// Channels-last in and out.
//
// A work-group of 256 owns 32 tiles by 32 output channels in all 36 planes, and takes 8 input
// channels a round. Each work-item transforms one channel of one patch, and then multiplies:
//
//   planes 0 to 31    8 work-items each, which own 16 tiles by 8 channels
//   planes 32 to 35   64 work-items each, which own 4 tiles by 4 channels
//
// Weights are [32 outputs][input][plane][32], and go straight to registers AHEAD inputs before
// their use. At the end the products leave in four rounds of 8 tiles, one channel of a tile to a
// work-item.
#define PLANE_SPACE local
#include "conv/winograd.h"

#define SIDE 32
#define DEPTH 8
#define ROUNDS DIVIDE_UP(LAYER.input.channels, DEPTH)
#define COLUMN_TILES DIVIDE_UP(LAYER.output.stored_channels, SIDE)
// In floats. The spare ones spread neighbouring planes, and then inputs, over the banks.
#define PLANE_PITCH (SIDE + 8)
#define INPUT_PITCH (PLANES * PLANE_PITCH + 4)
#define PRODUCT_PITCH (8 * SIDE + 16)

#define FOR_FOUR(index) UNROLL for (int index = 0; index < 4; ++index)

// A float4 is four channels. A work-item's tiles come in fours, which are 8 apart.
typedef struct {
  float4 large[4][4][2];
  float4 small[4];
} TileSums;

// Where a work-item's operands lie, in float4s from the start of one input's.
typedef struct {
  int plane, tiles, channels;
} Share;

INLINE Share large_share(void) {
  const Share share = {get_local_id(0) / 8, get_local_id(0) % 2, get_local_id(0) / 2 % 4};
  return share;
}

INLINE Share small_share(void) {
  const Share share = {32 + get_local_id(0) / 64,
                       get_local_id(0) / 16 % 4 * 2 + get_local_id(0) % 2, get_local_id(0) / 2 % 8};
  return share;
}

typedef struct {
  float4 large[2], small;
} Weights;

INLINE Weights weights_of(global const float4* weights, int input) {
  global const float4* own = weights + input * (PLANES * SIDE / 4);
  const int large = large_share().plane * (SIDE / 4) + large_share().channels;
  const Weights loaded = {{own[large], own[large + 4]},
                          own[small_share().plane * (SIDE / 4) + small_share().channels]};
  return loaded;
}

INLINE void add_input(TileSums* sums, local const float4* patches, Weights weights) {
  FOR_FOUR(group) {
    const float4 tiles =
        patches[large_share().plane * (PLANE_PITCH / 4) + large_share().tiles + 2 * group];
    const float values[4] = {tiles.x, tiles.y, tiles.z, tiles.w};
    FOR_FOUR(tile) {
      sums->large[group][tile][0] =
          fast_fma((float4)values[tile], weights.large[0], sums->large[group][tile][0]);
      sums->large[group][tile][1] =
          fast_fma((float4)values[tile], weights.large[1], sums->large[group][tile][1]);
    }
  }
  const float4 tiles = patches[small_share().plane * (PLANE_PITCH / 4) + small_share().tiles];
  const float values[4] = {tiles.x, tiles.y, tiles.z, tiles.w};
  FOR_FOUR(tile)
  sums->small[tile] = fast_fma((float4)values[tile], weights.small, sums->small[tile]);
}

// `origin` is the address of the patch's corner, which may lie outside the tensor.
INLINE void load_patch(Sizes sizes, float patch[PATCH][PATCH], Buffers buffers,
                       global const uchar* origin, Cell corner, int round_number) {
  UNROLL for (int x = 0; x < PATCH; ++x) {
    UNROLL for (int y = 0; y < PATCH; ++y) {
      const Cell cell = {corner.image, corner.y + y, corner.x + x};
      float value = 0;
      if (contains(LAYER.input, cell.y, cell.x)) {
        value = load(LAYER.input.element,
                     origin + round_number * DEPTH * element_size(LAYER.input.element),
                     offset_of(LAYER.input, (Cell){0, y, x}, 0));
        PROLOGUE(value, buffers, cell, (round_number * DEPTH + (int)get_local_id(0) % DEPTH))
      }
      patch[x][y] = value;
    }
  }
}

INLINE void multiply(Sizes sizes, TileSums* sums, local float* shared, Buffers buffers,
                     global const float4* weights, Cell tile) {
  const Cell corner = patch_corner(LAYER, tile);
  global const uchar* origin = (global const uchar*)buffers.tensors[0] +
                               (long)(int)offset_of(LAYER.input, corner, get_local_id(0) % DEPTH) *
                                   element_size(LAYER.input.element);
  float patch[PATCH][PATCH];
  load_patch(sizes, patch, buffers, origin, corner, 0);
  Weights ring[AHEAD];
  UNROLL for (int slot = 0; slot < AHEAD; ++slot) ring[slot] = weights_of(weights, slot);
  // Without it, compilers merge these loads with those of the loop and move both to their use.
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
  for (int round_number = 0; round_number < ROUNDS;
       ++round_number, weights += DEPTH * PLANES * SIDE / 4) {
    float half_done[POINTS][PATCH];
    UNROLL for (int x = 0; x < PATCH; ++x) transform_column(half_done, patch[x], x);
    transform_rows(half_done,
                   shared + get_local_id(0) % DEPTH * INPUT_PITCH + get_local_id(0) / DEPTH,
                   PLANE_PITCH);
    barrier(CLK_LOCAL_MEM_FENCE);
    load_patch(sizes, patch, buffers, origin, corner, min(round_number + 1, ROUNDS - 1));
    UNROLL for (int input = 0; input < DEPTH; ++input) {
      add_input(sums, (local const float4*)(shared + input * INPUT_PITCH), ring[input % AHEAD]);
      ring[input % AHEAD] = weights_of(weights, input + AHEAD);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// As [plane][tile][channel], for the 8 tiles of a round.
INLINE void share_products(local float4* shared, const TileSums* sums, int round_number) {
  const Share large = large_share(), small = small_share();
  FOR_FOUR(tile) {
    local float4* own = shared + large.plane * (PRODUCT_PITCH / 4) +
                        (4 * large.tiles + tile) * (SIDE / 4) + large.channels;
    own[0] = sums->large[round_number][tile][0];
    own[4] = sums->large[round_number][tile][1];
    if (small.tiles / 2 != round_number) continue;
    shared[small.plane * (PRODUCT_PITCH / 4) + (small.tiles % 2 * 4 + tile) * (SIDE / 4) +
           small.channels] = sums->small[tile];
  }
}

kernel WORK_GROUP(256) void convolve(CONVOLUTION_PARAMETERS, global const float4* weights) {
  local float4 shared[DEPTH * INPUT_PITCH / 4];
  const Sizes sizes = table.at;
  const uint tiles = tile_count(LAYER, images);
  const uint first_tile = get_group_id(0) / COLUMN_TILES * SIDE;
  const uint column_tile = get_group_id(0) % COLUMN_TILES;
  TileSums sums;
  FOR_FOUR(tile) {
    FOR_FOUR(group) sums.large[group][tile][0] = sums.large[group][tile][1] = 0;
    sums.small[tile] = 0;
  }
  // Spare work-items repeat the last tile.
  multiply(sizes, &sums, (local float*)shared, BUFFERS,
           weights + column_tile * ROUNDS * DEPTH * (PLANES * SIDE / 4),
           cell_at(tile_map(LAYER), min(first_tile + (uint)get_local_id(0) / DEPTH, tiles - 1), 1));

  FOR_FOUR(round_number) {
    if (round_number > 0) barrier(CLK_LOCAL_MEM_FENCE);
    share_products(shared, &sums, round_number);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint tile = first_tile + 8 * round_number + get_local_id(0) / SIDE;
    if (tile < tiles) {
      transform_output(sizes, BUFFERS, cell_at(tile_map(LAYER), tile, 1),
                       column_tile * SIDE + get_local_id(0) % SIDE,
                       (local const float*)shared + get_local_id(0), PRODUCT_PITCH);
    }
  }
}
