// The producer of nvidia_gemm.cl. Weights are [column tile][segment][chunk], each a swizzled
// matrix.
#include "conv/nvidia/fragments.h"
#include "conv/nvidia/gemm_tile.h"
#include "conv/nvidia/ring.h"
#include "conv/nvidia/tensor_map.h"

// A swizzle repeats every 1,024 bytes.
typedef struct __attribute__((aligned(1024))) {
  uchar rows[STAGES][ROWS * CHUNK_BYTES];
  uchar weights[STAGES][COLUMNS * CHUNK_BYTES];
} Stages;

typedef struct {
  Buffers buffers;
  global const uchar* weights;
  global const uint* source;  // The input's tensor map or, if GATHERED, a piece of its padding.
  global uint* arrivals;      // For each warp of each tile, the splits that are done.
  global Sums* partial_sums;
  int images;
} GemmWork;

#define GEMM_PARAMETERS                                                          \
  global const uchar *weights, global const uint *source, global uint *arrivals, \
      global Sums *partial_sums
#define GEMM_WORK(buffers) \
  { buffers, weights, source, arrivals, partial_sums, images }
#define PRODUCER_WARPS (GATHERED ? 4 : 1)
#define PRODUCER_ARRIVALS (GATHERED ? WARPGROUP + 1 : 1)

// Announces these bytes and `more`.
INLINE void copy_weights(Sizes sizes, local Stages* stages, uint stage, GemmWork work, Tile tile,
                         uint matrix, uint more, local Barrier* filled) {
  const uint bytes = sizeof stages->weights[0];
  const uint matrices = GATHERED ? CHUNKS : ALL_TAPS * CHUNKS;
  arrive_expecting(filled, bytes + more);
  copy_in_bulk(stages->weights[stage],
               work.weights + (size_t)(tile.column_tile * matrices + matrix) * bytes, bytes,
               filled);
}

#if GATHERED

// What one copy moves: a piece, or a whole pixel if that is smaller.
#define UNIT_BYTES SMALLER(16, PIXEL_BYTES)
#define OWN_ROWS (ROWS / WARPGROUP)

INLINE void prepare_source(Sizes sizes, GemmWork work) {}

INLINE void gather_chunk(Sizes sizes, uint target, uint row, GemmWork work, Cell corner,
                         global const uchar* origin, uint chunk) {
  UNROLL for (uint byte = 0; byte < CHUNK_BYTES; byte += UNIT_BYTES) {
    if (chunk == CHUNKS - 1 && byte >= LAST_CHUNK_BYTES) break;
    const uint tap = (chunk * CHUNK_BYTES + byte) / PIXEL_BYTES;
    const Cell shift = {0, tap / LAYER.window.width * LAYER.window.dilation_y,
                        tap % LAYER.window.width * LAYER.window.dilation_x};
    const bool inside =
        tap < ALL_TAPS && contains(LAYER.input, corner.y + shift.y, corner.x + shift.x);
    global const void* source = address_of(
        LAYER.input, origin, shift, (chunk * CHUNK_BYTES + byte) % PIXEL_BYTES / INPUT_BYTES);
    copy_ahead(target + (byte ^ 16 * swizzle_of(row, CHUNK_BYTES)), inside ? source : work.source,
               UNIT_BYTES);
  }
}

// Each work-item copies whole rows.
INLINE void load_operands(Sizes sizes, local Stages* stages, Cursor* cursor, GemmWork work,
                          Tile tile) {
  const uint item = get_local_id(0) % WARPGROUP;
  Cell corners[OWN_ROWS];
  global const uchar* origins[OWN_ROWS];
  UNROLL for (int own = 0; own < OWN_ROWS; ++own) {
    corners[own] = under_tap(LAYER.window, position_of(sizes, tile, own * WARPGROUP + item), 0, 0);
    const int offset =
        offset_of(LAYER.input, corners[own], FIRST_INPUT(tile.column_tile * COLUMNS));
    origins[own] = (global const uchar*)work.buffers.tensors[0] + (long)offset * INPUT_BYTES;
    if (corners[own].image >= work.images) corners[own].y = LAYER.input.height;
  }
#if FEW_STEPS
#pragma unroll
#else
#pragma unroll 1
#endif
  for (uint step_number = tile.first_step; step_number < tile.end_step;
       ++step_number, advance(cursor)) {
    local Barrier* filled = await_room(cursor);
    if (item == 0) copy_weights(sizes, stages, cursor->stage, work, tile, step_number, 0, filled);
    UNROLL for (int own = 0; own < OWN_ROWS; ++own) {
      const uint target =
          shared_address(stages->rows[cursor->stage]) + (own * WARPGROUP + item) * CHUNK_BYTES;
      gather_chunk(sizes, target, item, work, corners[own], origins[own], step_number);
    }
    arrive_after_copies(filled);
  }
}

#else

// Runs once, when the input's buffer is known. A run of cells is one long row of pixels.
kernel WORK_GROUP(1) void describe_input(global const void* input, global uint* map, int batch,
                                         SizeTable table) {
  const Sizes sizes = table.at;
  const Tensor tensor = LAYER.input;
  const ulong pixel = tensor.pitch * INPUT_BYTES;
  const uint width = BOXED ? tensor.width : cell_count(tensor, batch, 1);
  const uint height = BOXED ? tensor.height : 1;
  const MapAxis axes[4] = {
      {tensor.stored_channels * INPUT_BYTES / 4, CHUNK_BYTES / 4, 1},
      {width, BOXED ? BOX_WIDTH : ROWS, BOX_WIDTH > 1 ? LAYER.window.stride_x : 1, pixel},
      {height, LARGER(BOX_HEIGHT, 1), BOX_HEIGHT > 1 ? LAYER.window.stride_y : 1, pixel * width},
      {BOXED ? batch : 1, LARGER(BOX_IMAGES, 1), 1, pixel * width * height}};
  write_tensor_map(map, INPUT_DATA, axes);
}

INLINE void prepare_source(Sizes sizes, GemmWork work) {
  if (get_local_id(0) == 2 * WARPGROUP) acquire_tensor_map(work.source);
}

INLINE void load_operands(Sizes sizes, local Stages* stages, Cursor* cursor, GemmWork work,
                          Tile tile) {
  if (lane_id() != 0) return;
  const int first_word = FIRST_INPUT(tile.column_tile * COLUMNS) * INPUT_BYTES / 4;
  const uint first_tap = tile.first_step / CHUNKS;
  int chunk = tile.first_step % CHUNKS;
  int tap_y = tile.taps.top + first_tap / LARGER(tile.taps.width, 1);
  int tap_x = tile.taps.left + first_tap % LARGER(tile.taps.width, 1);
#pragma unroll 1
  for (uint step_number = tile.first_step; step_number < tile.end_step;
       ++step_number, advance(cursor)) {
    local Barrier* filled = await_room(cursor);
    copy_weights(sizes, stages, cursor->stage, work, tile,
                 (tap_y * LAYER.window.width + tap_x) * CHUNKS + chunk, BOX_ROWS * CHUNK_BYTES,
                 filled);
    copy_box(
        stages->rows[cursor->stage], work.source, first_word + chunk * CHUNK_BYTES / 4,
        BOXED ? under_tap(LAYER.window, tile.corner, tap_y, tap_x) : (Cell){0, 0, tile.first_row},
        filled);
    if (++chunk < CHUNKS) continue;
    chunk = 0;
    if (++tap_x == tile.taps.left + tile.taps.width) tap_x = tile.taps.left, ++tap_y;
  }
}

#endif
