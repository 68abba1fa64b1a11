// Convolution of large batches on Hopper's tensor cores, with a stride of 1 and "same" padding.
// Image-tiled in. Weights are [channel block][tap row][chunk][tap column], each a matrix of the
// block's channels that is laid out like a slab of images.
//
// A tile is one output row of a block of images, by a block of channels. A stage of the ring is a
// chunk of one input row, and the weights of one tap row. Each consumer multiplies 64 channels by
// the whole row, so a tap to the left or right is only another address in the same stage:
//
//   | border | x = 0: IMAGES images | x = 1 | ... | x = WIDTH - 1 | border |
//   |<--------------- the left tap ------------>|
//            |<--------------- the middle tap ------------------->|
//
// Tap rows in the padding are skipped.
//
// TAP_COLUMNS    1 or 3
// SKIP_COLUMNS   tap columns in the padding are skipped too, and there is no border of zeros
// SHARE_WEIGHTS  the consumers take different images instead of different channels
// MULTIPLY_ROW, MULTIPLY_END, MULTIPLY_MIDDLE  one instruction over a row, a pixel, or a row less
// both ends
#include "conv/nvidia/fragments.h"
#include "conv/nvidia/ring.h"

#define BLOCK_IMAGES (SHARE_WEIGHTS ? 2 * IMAGES : IMAGES)
#define BLOCK_CHANNELS (SHARE_WEIGHTS ? 64 : 128)
#define CHANNEL_BLOCKS DIVIDE_UP(LAYER.output.stored_channels, BLOCK_CHANNELS)
#define CHUNK_BYTES 64
#define CHUNK_CHANNELS (CHUNK_BYTES / element_size(LAYER.input.element))
#define CHUNKS (LAYER.input.stored_channels / CHUNK_CHANNELS)
#define PIXEL_BYTES (BLOCK_IMAGES * CHUNK_BYTES)
#define TAP_BYTES (BLOCK_CHANNELS * CHUNK_BYTES)
#define BORDER (TAP_COLUMNS > 1 && !SKIP_COLUMNS)
#define IMAGE_GROUPS (IMAGES / 8)
#define FRAGMENTS (WIDTH * IMAGE_GROUPS)
#define PASSES (LAYER.pooled ? 2 : 1)

typedef struct __attribute__((aligned(128))) {
  // The border after one stage's row is the border before the next one's.
  uchar pixels[STAGES * (WIDTH + BORDER) + BORDER][PIXEL_BYTES];
  uchar weights[STAGES][TAP_COLUMNS * TAP_BYTES];
} Stages;

typedef struct {
  Buffers buffers;
  global const uchar* weights;
  int images;
} Work;

#define KERNEL_PARAMETERS CONVOLUTION_PARAMETERS, global const uchar* weights
#define WORK \
  { BUFFERS, weights, images }
#define PRODUCER_WARPS 1
#define PRODUCER_ARRIVALS 1

INLINE local uchar* pixel_in(local Stages* stages, uint stage, int x) {
  return stages->pixels[stage * (WIDTH + BORDER) + BORDER + x];
}

typedef struct {
  int first_image, y, channel_block;
} Tile;

INLINE Tile tile_at(Sizes sizes, uint index) {
  const uint row = index / CHANNEL_BLOCKS;
  const Tile tile = {row / LAYER.output.height * BLOCK_IMAGES, row % LAYER.output.height,
                     index % CHANNEL_BLOCKS};
  return tile;
}

INLINE uint tile_count(Sizes sizes, int images) {
  return DIVIDE_UP(images, BLOCK_IMAGES) * LAYER.output.height * CHANNEL_BLOCKS;
}

// A pooled tile takes two passes, each over one row of window positions.
INLINE Cell start_of_pass(Sizes sizes, Tile tile, int pass) {
  const Cell position = {tile.first_image, tile.y * PASSES + pass, 0};
  return position;
}

INLINE void copy_pass(Sizes sizes, local Stages* stages, Cursor* cursor, Work work, Tile tile,
                      int pass) {
  const Cell start = start_of_pass(sizes, tile, pass);
  const Taps taps = taps_inside(LAYER.window, LAYER.input, start);
  for (int tap_y = taps.top; tap_y < taps.top + taps.height; ++tap_y) {
    const Cell cell = {start.image, under_tap(LAYER.window, start, tap_y, 0).y, lane_id()};
#pragma unroll 1
    for (int chunk = 0; chunk < CHUNKS; ++chunk, advance(cursor)) {
      local Barrier* filled = await_room(cursor);
      if (lane_id() == 0) {
        const uint bytes = sizeof stages->weights[0];
        const uint slab = (tile.channel_block * LAYER.window.height + tap_y) * CHUNKS + chunk;
        arrive_expecting(filled, bytes + WIDTH * PIXEL_BYTES);
        copy_in_bulk(stages->weights[cursor->stage], work.weights + slab * bytes, bytes, filled);
      }
      sync_warp();
      if (cell.x < WIDTH) {
        copy_in_bulk(pixel_in(stages, cursor->stage, cell.x),
                     address_of(LAYER.input, work.buffers.tensors[0], cell, chunk * CHUNK_CHANNELS),
                     PIXEL_BYTES, filled);
      }
    }
  }
}

INLINE void load_tile(Sizes sizes, local Stages* stages, Cursor* cursor, Work work, uint index) {
  for (int pass = 0; pass < PASSES; ++pass)
    copy_pass(sizes, stages, cursor, work, tile_at(sizes, index), pass);
}

// Both consumers read every piece of a stage's row, so they share the work and wait for each other.
INLINE void apply_prologue(Sizes sizes, local uint4* row, Work work, Cell start, int chunk) {
#pragma unroll 1
  for (uint index = get_local_id(0); index < WIDTH * PIXEL_BYTES / 16; index += 2 * WARPGROUP) {
    const Cell cell = {start.image + index / 32 % (BLOCK_IMAGES / 8) * 8 + index % 8, start.y,
                       index / (PIXEL_BYTES / 16)};
    const int channel = (4 * chunk + index / 8 % 4) * (CHUNK_CHANNELS / 4);
    if (cell.image >= work.images) continue;
    uint4 piece = row[index];
    PROLOGUE_ON_PIECE(piece, work.buffers, cell, channel)
    row[index] = piece;
  }
  publish_to_async_units();
  sync_some(1, 2 * WARPGROUP);
}

INLINE void multiply_stage(Sum sums[4 * FRAGMENTS], local Stages* stages, uint stage,
                           int warpgroup) {
  const uint image_group_bytes = 8 * CHUNK_BYTES;
  const ulong weights = matrix_descriptor(
      shared_address(stages->weights[stage]) + (SHARE_WEIGHTS ? 0 : warpgroup * TAP_BYTES / 2), 128,
      image_group_bytes);
  const ulong row = matrix_descriptor(shared_address(pixel_in(stages, stage, 0)) +
                                          (SHARE_WEIGHTS ? warpgroup * image_group_bytes : 0),
                                      128, SHARE_WEIGHTS ? PIXEL_BYTES : image_group_bytes);

  // Descriptions count in pieces, and one product takes half a chunk.
  const int tap = TAP_BYTES / 16, pixel = PIXEL_BYTES / 16;
  begin_products();
  UNROLL for (int half_chunk = 0; half_chunk < 32; half_chunk += 16) {
    const ulong left = weights + half_chunk, pixels = row + half_chunk;
#if SKIP_COLUMNS
    // Products in flight may not overlap in part, so each end of the row has its own.
    Sum* const last = sums + 4 * (FRAGMENTS - IMAGE_GROUPS);
    UNROLL for (int column = 0; column < 3; ++column) {
      const ulong taps = left + column * tap, under = pixels + (column - 1) * pixel;
      if (column > 0) MULTIPLY_END(sums, taps, under);
#if WIDTH > 2
      MULTIPLY_MIDDLE(sums + 4 * IMAGE_GROUPS, taps, under + pixel);
#endif
      if (column < 2) MULTIPLY_END(last, taps, under + (WIDTH - 1) * pixel);
    }
#else
    UNROLL for (int column = 0; column < TAP_COLUMNS; ++column) {
      MULTIPLY_ROW(sums, left + column * tap, pixels + (column - BORDER) * pixel);
    }
#endif
  }
  await_products();
}

INLINE void multiply_pass(Sizes sizes, Sum sums[4 * FRAGMENTS], local Stages* stages,
                          Cursor* cursor, Work work, Tile tile, int pass, int warpgroup) {
  UNROLL for (int index = 0; index < 4 * FRAGMENTS; ++index) {
    sums[index] = 0;
    PIN(sums[index]);
  }
  const Taps taps = taps_inside(LAYER.window, LAYER.input, start_of_pass(sizes, tile, pass));
#pragma unroll 1
  for (int step_number = 0; step_number < taps.height * CHUNKS; ++step_number) {
    await_stage(cursor);
    if (HAS_PROLOGUE) {
      const Cell start = under_tap(LAYER.window, start_of_pass(sizes, tile, pass),
                                   taps.top + step_number / CHUNKS, 0);
      apply_prologue(sizes, (local uint4*)pixel_in(stages, cursor->stage, 0), work, start,
                     step_number % CHUNKS);
    }
    multiply_stage(sums, stages, cursor->stage, warpgroup);
    release_stage(cursor);
  }
  UNROLL for (int index = 0; index < 4 * FRAGMENTS; ++index) PIN(sums[index]);
}

INLINE Sums fragment_at(const Sum sums[4 * FRAGMENTS], int x, int image_group) {
  const Sum* fragment = &sums[4 * (x * IMAGE_GROUPS + image_group)];
  return (Sums)(fragment[0], fragment[1], fragment[2], fragment[3]);
}

// The larger of two neighbouring columns' fragments.
INLINE Sums pool_columns(const Sum sums[4 * FRAGMENTS], int x, int image_group) {
  return larger_sums(fragment_at(sums, 2 * x, image_group),
                     fragment_at(sums, 2 * x + 1, image_group));
}

#define FOR_IMAGE_GROUPS(group) UNROLL for (int group = 0; group < IMAGE_GROUPS; ++group)
#define FOR_OUTPUT_COLUMNS(x) UNROLL for (int x = 0; x < LAYER.output.width; ++x)

INLINE void compute_tile(Sizes sizes, local Stages* stages, Cursor* cursor, Work work, uint index,
                         int warp, Peak* peak) {
  const Buffers buffers = work.buffers;
  const Tile tile = tile_at(sizes, index);
  const int channel =
      tile.channel_block * BLOCK_CHANNELS + warp * 16 % BLOCK_CHANNELS + quad_channel();
  const bool stored = channel < LAYER.output.stored_channels;
  const ChannelParameters parameters =
      load_parameters(LAYER, buffers.parameters, stored ? channel : 0);

  Sums best[IMAGE_GROUPS][WIDTH];
  FOR_IMAGE_GROUPS(group) FOR_OUTPUT_COLUMNS(x) best[group][x] = LEAST_SUM;
#pragma unroll 1
  for (int pass = 0; pass < PASSES; ++pass) {
    Sum sums[4 * FRAGMENTS];
    multiply_pass(sizes, sums, stages, cursor, work, tile, pass, warp / 4);
    FOR_IMAGE_GROUPS(group) FOR_OUTPUT_COLUMNS(x) {
      best[group][x] = LAYER.pooled ? larger_sums(best[group][x], pool_columns(sums, x, group))
                                    : fragment_at(sums, x, group);
    }
  }

  const Cell first = {tile.first_image + (SHARE_WEIGHTS ? warp / 4 * IMAGES : 0) + quad_cell(),
                      tile.y, 0};
  global uchar* target = address_of(LAYER.output, buffers.output, first, channel);
  FOR_IMAGE_GROUPS(group) {
    FOR_OUTPUT_COLUMNS(x) best[group][x] = gather_quad(best[group][x]);
    if (!stored || first.image + 8 * group >= work.images) continue;
    FOR_OUTPUT_COLUMNS(x) {
      const Cell cell = {first.image + 8 * group, first.y, x};
      Floats values = add_bias(parameters, best[group][x]);
      EPILOGUE(values, buffers, cell, channel)
      store_quad(LAYER, address_of(LAYER.output, target, (Cell){8 * group, 0, x}, 0), values, peak);
    }
  }
}

INLINE void prepare_stages(Sizes sizes, local Stages* stages, Work work) {
  for (int stage = 0; BORDER && stage <= STAGES; ++stage) {
    local uint4* border = (local uint4*)pixel_in(stages, stage, -1);
#pragma unroll 1
    for (int piece = get_local_id(0); piece < PIXEL_BYTES / 16; piece += 3 * WARPGROUP)
      border[piece] = 0;
  }
}

#include "conv/nvidia/ring_kernel.h"
