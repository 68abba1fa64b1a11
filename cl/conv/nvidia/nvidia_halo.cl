// A window of stride 1 over few channels, on Hopper's tensor cores. nvidia_gemm.cl would load each
// pixel once for every tap, and the weights once for every tile, and wait for L2. Here the weights
// stay in local memory, and a stage is one chunk of the patch under a tile: its box and the halo
// round it.
//
//        PATCH_WIDTH
//   +-------------------+    A tile is 8 pixels wide, so each 8 rows of a product are one line of
//   |  +-------------+  |    the patch, and the next 8 lie a whole line on. A tap is then only
//   |  | consumer 0  |  |    another address. The swizzle goes by the address too, and so holds
//   |  +-------------+  |    wherever a matrix starts.
//   |  | consumer 1  |  |
//   |  +-------------+  |    Weights are a swizzled matrix for each tap and chunk.
//   +-------------------+
//
// PATCH_WIDTH, PATCH_HEIGHT  in pixels
// TAPS, CHUNK_COUNT          of the window, and of a pixel
// MULTIPLY                   one instruction: a block of 64 rows by all columns, over 32 bytes
#include "conv/nvidia/gemm_finish.h"
#include "conv/nvidia/ring.h"
#include "conv/nvidia/tensor_map.h"

#define PATCH_BYTES (PATCH_WIDTH * PATCH_HEIGHT * CHUNK_BYTES)
#define MATRIX_PIECES (COLUMNS * CHUNK_BYTES / 16)

typedef struct __attribute__((aligned(1024))) {
  uchar patches[STAGES][ROUND_UP(PATCH_BYTES, 1024)];
  uint4 weights[TAPS * CHUNK_COUNT * MATRIX_PIECES];
} Stages;

typedef struct {
  Buffers buffers;
  global const uint4* weights;
  global const uint* map;
  int images;
} Work;

#define KERNEL_PARAMETERS \
  CONVOLUTION_PARAMETERS, global const uint4 *weights, global const uint *map
#define WORK \
  { BUFFERS, weights, map, images }
#define STAGE_PARAMETERS(room, items) \
  work.buffers.parameters = stage_parameters(room, parameters, PARAMETER_PIECES, items)
#define PRODUCER_WARPS 1
#define PRODUCER_ARRIVALS 1

// Runs once, when the input's buffer is known.
kernel WORK_GROUP(1) void describe_input(global const void* input, global uint* map, int batch,
                                         SizeTable table) {
  const Sizes sizes = table.at;
  const Tensor tensor = LAYER.input;
  const ulong pixel = tensor.pitch * INPUT_BYTES;
  const MapAxis axes[4] = {{tensor.stored_channels * INPUT_BYTES / 4, CHUNK_BYTES / 4, 1},
                           {tensor.width, PATCH_WIDTH, 1, pixel},
                           {tensor.height, PATCH_HEIGHT, 1, pixel * tensor.width},
                           {batch, 1, 1, pixel * tensor.width * tensor.height}};
  write_tensor_map(map, INPUT_DATA, axes);
}

INLINE void prepare_stages(Sizes sizes, local Stages* stages, Work work) {
  if (get_local_id(0) == 2 * WARPGROUP) acquire_tensor_map(work.map);
  copy_all(stages->weights, work.weights, TAPS * CHUNKS * MATRIX_PIECES, 3 * WARPGROUP);
  await_own_copies();
}

INLINE void load_tile(Sizes sizes, local Stages* stages, Cursor* cursor, Work work, uint index) {
  if (lane_id() != 0) return;
  const Cell corner = under_tap(LAYER.window, tile_at(sizes, index).corner, 0, 0);
  _Pragma("unroll 1") for (int chunk = 0; chunk < CHUNKS; ++chunk, advance(cursor)) {
    local Barrier* filled = await_room(cursor);
    arrive_expecting(filled, PATCH_BYTES);
    copy_box(stages->patches[cursor->stage], work.map, chunk * CHUNK_BYTES / 4, corner, filled);
  }
}

INLINE void multiply_patch(Sizes sizes, TileSums sums, local Stages* stages, uint stage, int chunk,
                           int consumer) {
  const uint line_bytes = PATCH_WIDTH * CHUNK_BYTES;
  const ulong patch =
      spaced_descriptor(shared_address(stages->patches[stage]) + consumer * BLOCKS * 8 * line_bytes,
                        CHUNK_BYTES, line_bytes);
  const ulong weights = swizzled_descriptor(shared_address(stages->weights), CHUNK_BYTES);
  begin_products();
  UNROLL for (int tap = 0; tap < TAPS; ++tap) {
    const int shift = tap / LAYER.window.width * LAYER.window.dilation_y * line_bytes +
                      tap % LAYER.window.width * LAYER.window.dilation_x * CHUNK_BYTES;
    UNROLL for (int byte = 0; byte < (chunk + 1 < CHUNKS ? CHUNK_BYTES : LAST_CHUNK_BYTES);
                byte += 32) {
      UNROLL for (int block = 0; block < BLOCKS; ++block) {
        MULTIPLY(sums[block], patch + (8 * block * line_bytes + shift + byte) / 16,
                 weights + (tap * CHUNKS + chunk) * MATRIX_PIECES + byte / 16);
      }
    }
  }
  await_products();
}

INLINE void compute_tile(Sizes sizes, local Stages* stages, Cursor* cursor, Work work, uint index,
                         int warp, Peak* peak) {
  Targets targets;
  find_targets(sizes, &targets, tile_at(sizes, index), work.images, warp);
  Residuals residuals;
  if (RESIDUAL) load_residuals(sizes, residuals, &targets, work.buffers);
  TileSums sums;
  Moments unused;
  clear_sums(sums, unused);
  UNROLL for (int chunk = 0; chunk < CHUNKS; ++chunk) {
    await_stage(cursor);
    multiply_patch(sizes, sums, stages, cursor->stage, chunk, warp / 4);
    release_stage(cursor);
  }
  FOR_SUMS(block, index) PIN(sums[block][index]);
  finish_columns(sizes, sums, residuals, targets, work.buffers, peak);
}

#include "conv/nvidia/ring_kernel.h"
