// Any convolution on NVIDIA's tensor cores from Ampere on, with mma.sync. A work-group owns a
// block. Channels-last or image-tiled in and out. The channel sum runs over taps, then channels, in
// steps of four pieces. Weights are [16 channels][step][half of the step][lane], as the lanes hold
// them.
//
//                  CELL_WARPS tiles of CELL_TILES x 8 cells
//                +-----------+-----------+
//  CHANNEL_WARPS |  SUM_WARPS warps      |   A warp owns the fragments of one tile, and every
//  tiles of      |  for each tile        |   SUM_WARPS-th step of their sums. It loads operands
//  CHANNEL_TILES +-----------+-----------+   straight into registers, AHEAD steps before it needs
//  x 16 channels |           |           |   them. In a pooled layer, four cell tiles are the
//                +-----------+-----------+   CORNERS of the same cells.
//
// STEPS            in the channel sum, a multiple of SUM_WARPS
// CHANNEL_BLOCKS   work-groups that it takes to span the output's channels
// IMAGE_GROUP      images that take turns at each pixel, as cell_at() counts cells
// BUNDLE_INPUTS    channels of a pixel that a warp reads, from FIRST_INPUT(its first output) on
// SHAPE_AND_TYPES  of the instruction
#include "conv/nvidia/fragments.h"

#define WARPS 8

#define CELL_WARPS (WARPS / (CHANNEL_WARPS * SUM_WARPS))
#define OUTPUT_TILES (CELL_TILES / CORNERS)
#define PIECE_CHANNELS (16 / element_size(LAYER.input.element))
#define PIXEL_PIECES (BUNDLE_INPUTS / PIECE_CHANNELS)
#define OWN_STEPS (STEPS / SUM_WARPS)

#define FOR_FRAGMENTS(channels, cells)                                \
  UNROLL for (int channels = 0; channels < CHANNEL_TILES; ++channels) \
      UNROLL for (int cells = 0; cells < CELL_TILES; ++cells)

typedef struct {
  uint4 weights[CHANNEL_TILES][2];
  uint4 values[CELL_TILES];
} Operands;

// Each warp's fragments for one channel tile, where warps add up their parts of the channel sum.
typedef Sums Partials[WARPS][CELL_TILES][WARP];

// Where a lane's piece of a step lies, from the corner of a window.
typedef struct {
  int y, x, channel;
} Place;

// Where a lane finds its operands. It loads piece lane % 4 of cell lane / 4 of every cell tile.
typedef struct {
  global const uint4* weights;
  Buffers buffers;
  int first_input;
  uint offsets[CELL_TILES];
  Cell corners[CELL_TILES];
} Sources;

INLINE void find_cells(Sizes sizes, Sources* sources, uint first_cell, int images) {
  UNROLL for (int tile = 0; tile < CELL_TILES; ++tile) {
    const Cell cell =
        cell_at(LAYER.output, first_cell + tile / CORNERS * 8 + lane_id() / 4, IMAGE_GROUP);
    const Cell corner = under_tap(LAYER.window, corner_of(LAYER, cell, tile % CORNERS), 0, 0);
    sources->offsets[tile] = offset_of(LAYER.input, corner, 0);
    sources->corners[tile] = corner;
    // Cells past the last image lie wholly in the padding.
    if (cell.image >= images) sources->corners[tile].y = LAYER.input.height;
  }
}

INLINE void fetch_weights(Operands* operands, const Sources* sources, uint step_number) {
  UNROLL for (int tile = 0; tile < CHANNEL_TILES; ++tile) {
    global const uint4* weights =
        sources->weights + step_number * 2 * WARP + tile * STEPS * 2 * WARP;
    operands->weights[tile][0] = weights[0];
    operands->weights[tile][1] = weights[WARP];
  }
}

INLINE Place place_of(Sizes sizes, const Sources* sources, uint step_number) {
  const uint piece = 4 * step_number + lane_id() % 4;
  // Steps past the last tap have zero weights, so any finite values serve.
  const uint tap = min(piece / PIXEL_PIECES, (uint)(LAYER.window.height * LAYER.window.width - 1));
  const Place place = {tap / LAYER.window.width * LAYER.window.dilation_y,
                       tap % LAYER.window.width * LAYER.window.dilation_x,
                       sources->first_input + piece % PIXEL_PIECES * PIECE_CHANNELS};
  return place;
}

INLINE void fetch_values(Sizes sizes, Operands* operands, const Sources* sources,
                         uint step_number) {
  const Place place = place_of(sizes, sources, step_number);
  const uint offset = offset_of(LAYER.input, (Cell){0, place.y, place.x}, place.channel);
  UNROLL for (int tile = 0; tile < CELL_TILES; ++tile) {
    const uint bytes = (sources->offsets[tile] + offset) * element_size(LAYER.input.element);
    const Cell corner = sources->corners[tile];
    operands->values[tile] = (uint)LAYER.input.zero_point * 0x01010101;
    if (contains(LAYER.input, corner.y + place.y, corner.x + place.x)) {
      operands->values[tile] =
          *(global const uint4*)((global const uchar*)sources->buffers.tensors[0] + bytes);
    }
  }
}

INLINE void apply_prologue(Sizes sizes, Operands* operands, const Sources* sources,
                           uint step_number) {
  const Place place = place_of(sizes, sources, step_number);
  UNROLL for (int tile = 0; tile < CELL_TILES; ++tile) {
    const Cell corner = sources->corners[tile];
    const Cell cell = {corner.image, corner.y + place.y, corner.x + place.x};
    if (!contains(LAYER.input, cell.y, cell.x)) continue;
    PROLOGUE_ON_PIECE(operands->values[tile], sources->buffers, cell, place.channel)
  }
}

INLINE void multiply(Sizes sizes, Sums sums[CHANNEL_TILES][CELL_TILES], const Sources* sources,
                     uint first_step, Gate gate) {
  FOR_FRAGMENTS(channels, cells) sums[channels][cells] = 0;
  Operands ring[AHEAD];
  UNROLL for (int slot = 0; slot < min(AHEAD, OWN_STEPS); ++slot) {
    fetch_weights(&ring[slot], sources, first_step + slot * SUM_WARPS);
  }
  pass(gate);
  UNROLL for (int slot = 0; slot < min(AHEAD, OWN_STEPS); ++slot) {
    fetch_values(sizes, &ring[slot], sources, first_step + slot * SUM_WARPS);
  }
#if STEPS <= 4
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int lap = 0; lap < OWN_STEPS; lap += AHEAD) {
    UNROLL for (int slot = 0; slot < AHEAD; ++slot) {
      if (OWN_STEPS % AHEAD != 0 && slot >= OWN_STEPS % AHEAD && lap + slot >= OWN_STEPS) continue;
      Operands* operands = &ring[slot];
      if (HAS_PROLOGUE)
        apply_prologue(sizes, operands, sources, first_step + (lap + slot) * SUM_WARPS);
      FOR_FRAGMENTS(channels, cells) {
        sums[channels][cells] = multiply_fragments(
            operands->weights[channels][0], operands->values[cells].lo, sums[channels][cells]);
      }
      FOR_FRAGMENTS(channels, cells) {
        sums[channels][cells] = multiply_fragments(
            operands->weights[channels][1], operands->values[cells].hi, sums[channels][cells]);
      }
      const int next = lap + slot + AHEAD;
      if (next >= OWN_STEPS) continue;
      fetch_weights(&ring[slot], sources, first_step + next * SUM_WARPS);
      fetch_values(sizes, &ring[slot], sources, first_step + next * SUM_WARPS);
    }
  }
}

INLINE Sums add_up(local const Partials partials, uint first_warp, int cell_tile) {
  Sums total = partials[first_warp][cell_tile][lane_id()];
  UNROLL for (int part = 1; part < SUM_WARPS; ++part) total +=
      partials[first_warp + part][cell_tile][lane_id()];
  return total;
}

kernel WORK_GROUP(WARPS* WARP) void convolve(CONVOLUTION_PARAMETERS, global const uint4* weights) {
  LOCAL(Partials, partials);
  const Sizes sizes = table.at;
  const Buffers buffers = BUFFERS;
  const uint block = get_group_id(0);
  const uint warp = warp_id();
  const uint part = warp % SUM_WARPS;
  const uint channel_warp =
      block % CHANNEL_BLOCKS * CHANNEL_WARPS + warp / SUM_WARPS % CHANNEL_WARPS;
  const uint cell_warp = block / CHANNEL_BLOCKS * CELL_WARPS + warp / (SUM_WARPS * CHANNEL_WARPS);
  const uint first_cell = cell_warp * OUTPUT_TILES * 8;
  const int first_channel = channel_warp * CHANNEL_TILES * 16 + quad_channel();

  ChannelParameters tile_parameters[CHANNEL_TILES];
  UNROLL for (int tile = 0; tile < CHANNEL_TILES; ++tile) {
    tile_parameters[tile] =
        load_parameters(LAYER, buffers.parameters,
                        min(first_channel + 16 * tile, LAYER.output.stored_channels - 4));
  }
  Sources sources = {weights + channel_warp * CHANNEL_TILES * STEPS * 2 * WARP + lane_id(), buffers,
                     FIRST_INPUT(channel_warp * CHANNEL_TILES * 16)};
  find_cells(sizes, &sources, first_cell, images);
  Sums sums[CHANNEL_TILES][CELL_TILES];
  multiply(sizes, sums, &sources, part, GATE);

  Peak peak = 0;
  UNROLL for (int channels = 0; channels < CHANNEL_TILES; ++channels) {
    if (SUM_WARPS > 1) {
      if (channels > 0) barrier(CLK_LOCAL_MEM_FENCE);
      UNROLL for (int tile = 0; tile < CELL_TILES; ++tile)(*partials)[warp][tile][lane_id()] =
          sums[channels][tile];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    UNROLL for (int round_number = 0; round_number < OUTPUT_TILES; round_number += SUM_WARPS) {
      const int tile = round_number + part;
      if (OUTPUT_TILES % SUM_WARPS != 0 && tile >= OUTPUT_TILES) continue;
      Sums best;
      UNROLL for (int corner = 0; corner < CORNERS; ++corner) {
        const Sums fragment = SUM_WARPS > 1
                                  ? add_up(*partials, warp - part, tile * CORNERS + corner)
                                  : sums[channels][round_number * CORNERS + corner];
        best = corner == 0 ? fragment : larger_sums(best, fragment);
      }
      const Sums four = gather_quad(best);
      const Cell cell = cell_at(LAYER.output, first_cell + tile * 8 + quad_cell(), IMAGE_GROUP);
      const int channel = first_channel + 16 * channels;
      if (cell.image >= images || channel >= LAYER.output.stored_channels) continue;
      Floats values = add_bias(tile_parameters[channels], four);
      EPILOGUE(values, buffers, cell, channel)
      store_quad(LAYER, address_of(LAYER.output, buffers.output, cell, channel), values, &peak);
    }
  }
  report_peak(buffers.overflow, peak);
}
