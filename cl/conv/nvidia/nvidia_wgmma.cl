// Convolution of large batches on Hopper's tensor cores, with a stride of 1 and "same" padding.
// Image-tiled in. Weights are [channel block][tap row][chunk][tap column], each a matrix of the
// block's channels that is laid out like a slab of images.
//
// A tile is one output row of a block of images, by a block of channels. Each work-group stays on
// its multiprocessor and takes tiles in turn. One warp copies stages into a ring: a chunk of one
// input row, and the weights of one tap row. Two warpgroups multiply 64 channels each by the whole
// row of IMAGES images, so a tap to the left or right is only another address in the same stage.
// Tap rows in the padding are skipped. Tap columns meet a border of zeros, or are skipped too.
// With SHARE_WEIGHTS the warpgroups take different images instead of different channels.
#include "conv/nvidia/fragments.h"
#include "conv/nvidia/hopper.h"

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

typedef struct {
  // The border after one stage's row is the border before the next one's.
  uchar pixels[STAGES * (WIDTH + BORDER) + BORDER][PIXEL_BYTES];
  uchar weights[STAGES][TAP_COLUMNS * TAP_BYTES];
  Barrier filled[STAGES], emptied[STAGES], head_start;
} Ring;

// A place in the ring, and the parity of the lap.
typedef struct {
  uint stage, parity, started;
} Cursor;

INLINE void advance(Cursor* cursor) {
  if (++cursor->stage < STAGES) return;
  cursor->stage = 0;
  cursor->parity ^= 1;
}

INLINE local uchar* pixel_in(local Ring* ring, uint stage, int x) {
  return ring->pixels[stage * (WIDTH + BORDER) + BORDER + x];
}

typedef struct {
  int first_image, y, channel_block;
} Tile;

INLINE Tile tile_at(uint index) {
  const uint row = index / CHANNEL_BLOCKS;
  const Tile tile = {row / LAYER.output.height * BLOCK_IMAGES, row % LAYER.output.height,
                     index % CHANNEL_BLOCKS};
  return tile;
}

#define FOR_OWN_TILES(index, images)                                                   \
  for (uint index = get_group_id(0);                                                   \
       index < DIVIDE_UP(images, BLOCK_IMAGES) * LAYER.output.height * CHANNEL_BLOCKS; \
       index += get_num_groups(0))

// A pooled tile takes two passes, each over one row of window positions.
INLINE Cell start_of_pass(Tile tile, int pass) {
  const Cell position = {tile.first_image, tile.y * PASSES + pass, 0};
  return position;
}

INLINE void copy_pass(local Ring* ring, Cursor* cursor, global void* input,
                      global const uchar* weights, Tile tile, int pass) {
  const Cell start = start_of_pass(tile, pass);
  const Taps taps = taps_inside(LAYER.window, LAYER.input, start);
  for (int tap_y = taps.top; tap_y < taps.top + taps.height; ++tap_y) {
    const Cell cell = {start.image, under_tap(LAYER.window, start, tap_y, 0).y, lane_id()};
#pragma unroll 1
    for (int chunk = 0; chunk < CHUNKS; ++chunk, advance(cursor)) {
      local Barrier* filled = &ring->filled[cursor->stage];
      await(&ring->emptied[cursor->stage], cursor->parity ^ 1);
      if (lane_id() == 0) {
        const uint bytes = sizeof ring->weights[0];
        const uint slab = (tile.channel_block * LAYER.window.height + tap_y) * CHUNKS + chunk;
        arrive_expecting(filled, bytes + WIDTH * PIXEL_BYTES);
        copy_in_bulk(ring->weights[cursor->stage], weights + slab * bytes, bytes, filled);
      }
      sync_warp();
      if (cell.x < WIDTH) {
        copy_in_bulk(pixel_in(ring, cursor->stage, cell.x),
                     address_of(LAYER.input, input, cell, chunk * CHUNK_CHANNELS), PIXEL_BYTES,
                     filled);
      }
    }
  }
}

// The host writes MULTIPLY_ROW and its kin, because asm must list every sum by name.
INLINE void multiply_stage(Sum sums[4 * FRAGMENTS], local Ring* ring, uint stage, int warpgroup) {
  const uint image_group_bytes = 8 * CHUNK_BYTES;
  const ulong weights = matrix_descriptor(
      shared_address(ring->weights[stage]) + (SHARE_WEIGHTS ? 0 : warpgroup * TAP_BYTES / 2),
      image_group_bytes);
  const ulong row = matrix_descriptor(shared_address(pixel_in(ring, stage, 0)) +
                                          (SHARE_WEIGHTS ? warpgroup * image_group_bytes : 0),
                                      SHARE_WEIGHTS ? PIXEL_BYTES : image_group_bytes);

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

INLINE void multiply_pass(Sum sums[4 * FRAGMENTS], local Ring* ring, Cursor* cursor, Tile tile,
                          int pass, int warpgroup) {
  UNROLL for (int index = 0; index < 4 * FRAGMENTS; ++index) {
    sums[index] = 0;
    PIN(sums[index]);
  }
  const Taps taps = taps_inside(LAYER.window, LAYER.input, start_of_pass(tile, pass));
#pragma unroll 1
  for (int step = 0; step < taps.height * CHUNKS; ++step, advance(cursor)) {
    await(&ring->filled[cursor->stage], cursor->parity);
    multiply_stage(sums, ring, cursor->stage, warpgroup);
    if (lane_id() == 0) arrive(&ring->emptied[cursor->stage]);
    // The first warpgroup runs ahead, so that the two do not sit in their epilogues together.
    if (HEAD_START && get_local_id(0) == 0 && cursor->stage == HEAD_START - 1 &&
        cursor->started == 0) {
      arrive(&ring->head_start);
      cursor->started = 1;
    }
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

INLINE void compute_tile(local Ring* ring, Cursor* cursor, Buffers buffers, Tile tile, int images,
                         int warp, float* peak) {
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
    multiply_pass(sums, ring, cursor, tile, pass, warp / 4);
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
    if (!stored || first.image + 8 * group >= images) continue;
    FOR_OUTPUT_COLUMNS(x) {
      const Cell cell = {first.image + 8 * group, first.y, x};
      Floats values = add_bias(parameters, best[group][x]);
      EPILOGUE(values, buffers, cell, channel)
      store_quad(LAYER, address_of(LAYER.output, target, (Cell){8 * group, 0, x}, 0), values, peak);
    }
  }
}

INLINE void prepare_ring(local Ring* ring) {
  if (get_local_id(0) < STAGES) {
    init_barrier(&ring->filled[get_local_id(0)], 1);
    init_barrier(&ring->emptied[get_local_id(0)], 2 * WARPGROUP / WARP);
  }
  if (get_local_id(0) == 0) init_barrier(&ring->head_start, 1);
  for (int stage = 0; BORDER && stage <= STAGES; ++stage) {
    local uint4* border = (local uint4*)pixel_in(ring, stage, -1);
#pragma unroll 1
    for (int piece = get_local_id(0); piece < PIXEL_BYTES / 16; piece += 3 * WARPGROUP)
      border[piece] = 0;
  }
  publish_to_async_units();
  barrier(CLK_LOCAL_MEM_FENCE);
}

kernel WORK_GROUP(3 * WARPGROUP) void convolve(CONVOLUTION_PARAMETERS,
                                               global const uchar* weights) {
  local Ring ring __attribute__((aligned(128)));
  prepare_ring(&ring);
  const int warp = warp_id();
  Cursor cursor = {0, 0, 0};
  if (warp >= 8) {
    give_up_registers();
    if (warp > 8) return;
    FOR_OWN_TILES(index, images) {
      for (int pass = 0; pass < PASSES; ++pass) {
        copy_pass(&ring, &cursor, (global void*)input, weights, tile_at(index), pass);
      }
    }
  } else {
    take_registers();
    if (HEAD_START && warp >= 4) await(&ring.head_start, 0);
    float peak = 0;
    FOR_OWN_TILES(index, images) {
      compute_tile(&ring, &cursor, BUFFERS, tile_at(index), images, warp, &peak);
    }
    report_peak(BUFFERS.overflow, peak);
  }
}
