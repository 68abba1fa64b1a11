// A matrix product of two tensors with mma.sync, in fp16 or bf16, for each row y of each image:
// OUTPUT[y][m][n] = Σ first[y][m][k] * second[y][k][n]. Each operand is read where it lies, through
// a view, as long as pieces of 8 channels run along k or along its other axis.
//
// A work-group owns 128 values of m by COLUMNS of n, and each warp 16 rows of those. The sum passes
// through local memory DEPTH terms at a time, the next ones loading while these are used. An
// operand's lines lie there as they do in memory, and ldmatrix transposes them if need be.
//
// TERMS                     the length of the sum
// FIRST, SECOND             the tensors, and FIRST_DATA and SECOND_DATA their addresses
// FIRST_INDEX(place), ...   where value `place` of an operand, counted as [channel][y][x], lies
// FIRST_ALONG_K, ...        whether its pieces run along k
// FIRST_HAS_IMAGES, ...     or else it is a constant, which all images share
// LAST_MEMBER               how many layers come before the product in its step
#include "conv/nvidia/warp.h"
#include "layers/simple_layer.h"

#define ITEMS 256
#define ROWS 128
#define DEPTH 32
// In pieces. One more in a line spreads the eight that ldmatrix reads over all the banks.
#define PITCH(along_k, width) (((along_k) ? DEPTH : (width)) / 8 + 1)
#define TILE_PIECES(along_k, width) (((along_k) ? (width) : DEPTH) * PITCH(along_k, width))

typedef struct {
  uint4 first[TILE_PIECES(FIRST_ALONG_K, ROWS)], second[TILE_PIECES(SECOND_ALONG_K, COLUMNS)];
} Stage;

typedef Stage Stages[2];

typedef struct {
  int image, y, m, n;
} Corner;

INLINE uint offset_in(Sizes sizes, bool is_first, Corner corner, uint k, uint other) {
  const uint place = is_first ? (k * OUTPUT.height + corner.y) * OUTPUT.width + other
                              : (other * OUTPUT.height + corner.y) * TERMS + k;
  return is_first
             ? offset_of_index(FIRST, FIRST_HAS_IMAGES ? corner.image : 0, FIRST_INDEX(place))
             : offset_of_index(SECOND, SECOND_HAS_IMAGES ? corner.image : 0, SECOND_INDEX(place));
}

// What lies past an operand's edges becomes zero.
INLINE void copy_tile(Sizes sizes, local uint4* tile, global const ushort* data, bool is_first,
                      Corner corner, int first_term) {
  const bool along_k = is_first ? FIRST_ALONG_K : SECOND_ALONG_K;
  const int width = is_first ? ROWS : COLUMNS, line_pieces = PITCH(along_k, width) - 1;
  const int extent = is_first ? OUTPUT.width : OUTPUT.channels;
  UNROLL for (uint first = 0; first < width * DEPTH / 8; first += ITEMS) {
    const uint index = first + get_local_id(0);
    if (index >= width * DEPTH / 8) continue;
    const int line = index / line_pieces, piece = index % line_pieces;
    const int k = first_term + (along_k ? 8 * piece : line);
    const int other = (is_first ? corner.m : corner.n) + (along_k ? line : 8 * piece);
    const int count =
        k < TERMS && other < extent ? min(along_k ? TERMS - k : extent - other, 8) : 0;
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                         shared_address(tile + line * (line_pieces + 1) + piece)),
                     "l"(data + (count > 0 ? offset_in(sizes, is_first, corner, k, other) : 0)),
                     "r"(2 * count)
                     : "memory");
  }
}

// 16 of m or n by 16 terms. A lane points at a line of the matrix that is `down` and `deep` eights
// into those.
INLINE uint4 load_fragment(local const uint4* tile, bool along_k, int width, int first, int term,
                           int down, int deep) {
  const int other = first + 8 * down, k = term + 8 * deep, line = lane_id() % 8;
  return along_k ? load_matrices(tile + (other + line) * PITCH(true, width) + k / 8, false)
                 : load_matrices(tile + (k + line) * PITCH(false, width) + other / 8, true);
}

INLINE void multiply_stage(Sizes sizes, float sums[COLUMNS / 2], local const Stage* stage) {
  const int odd = lane_id() / 8 % 2, late = lane_id() / 16;
  UNROLL for (int term = 0; term < DEPTH; term += 16) {
    const uint4 left = load_fragment(stage->first, FIRST_ALONG_K, ROWS, get_local_id(0) / WARP * 16,
                                     term, odd, late);
    UNROLL for (int n = 0; n < COLUMNS; n += 16) {
      const uint4 right = load_fragment(stage->second, SECOND_ALONG_K, COLUMNS, n, term, late, odd);
      multiply_halves(FIRST.element, sums + n / 2, left, right.lo);
      multiply_halves(FIRST.element, sums + n / 2 + 4, left, right.hi);
    }
  }
}

INLINE float of_neighbour(float value) {
  __asm__ volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, -1;" : "+f"(value));
  return value;
}

kernel WORK_GROUP(ITEMS) void nvidia_product(LAYER_PARAMETERS, global const uchar* constants) {
  LOCAL(Stages, stages);
  const Sizes sizes = table.at;
  const Tensor tiles = {.height = DIVIDE_UP(OUTPUT.width, ROWS),
                        .width = DIVIDE_UP(OUTPUT.stored_channels, COLUMNS)};
  const Cell tile = cell_at(tiles, get_group_id(0), 1);
  const Corner corner = {tile.image / OUTPUT.height, tile.image % OUTPUT.height, tile.y * ROWS,
                         tile.x * COLUMNS};
  if (corner.image >= images) return;

  float sums[COLUMNS / 2];
  UNROLL for (int index = 0; index < COLUMNS / 2; ++index) sums[index] = 0;
  _Pragma("unroll 1") for (int turn = 0; (turn - 1) * DEPTH < TERMS; ++turn) {
    // The barrier also says that every warp is done with the stage that is filled next.
    await_own_copies();
    barrier(CLK_LOCAL_MEM_FENCE);
    if (turn * DEPTH < TERMS) {
      local Stage* next = *stages + turn % 2;
      copy_tile(sizes, next->first, (global const ushort*)(FIRST_DATA), true, corner, turn * DEPTH);
      copy_tile(sizes, next->second, (global const ushort*)(SECOND_DATA), false, corner,
                turn * DEPTH);
    }
    if (turn > 0) multiply_stage(sizes, sums, *stages + (turn - 1) % 2);
  }

  // After one exchange, a lane holds four adjacent channels of one row.
  const bool is_lower = lane_id() % 2;
  const Cell cell = {corner.image, corner.y,
                     corner.m + get_local_id(0) / WARP * 16 + lane_id() / 4 + 8 * is_lower};
  UNROLL for (int n = 0; n < COLUMNS; n += 8) {
    const float2 upper = (float2)(sums[n / 2], sums[n / 2 + 1]);
    const float2 lower = (float2)(sums[n / 2 + 2], sums[n / 2 + 3]);
    const float2 given = is_lower ? upper : lower;
    const float2 taken = (float2)(of_neighbour(given.x), of_neighbour(given.y));
    const int channel = corner.n + n + lane_id() / 2 % 2 * 4;
    if (cell.x >= OUTPUT.width || channel >= OUTPUT.stored_channels) continue;
    put_real(sizes, OUTPUT_DATA, cell, channel,
             is_lower ? (Floats)(taken, lower) : (Floats)(upper, taken),
             (Overflow){first_overflow, layer_number + LAST_MEMBER});
  }
}
