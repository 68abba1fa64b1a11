// Attention with mma.sync, as FlashAttention-2. A work-group owns WARPS * 16 queries of one head.
// The keys and values pass through local memory, the next block loading while this one is used.
#include "layers/nvidia_rows.h"

#define THREADS (WARPS * 32)
#define PARTS DIVIDE_UP(QUERIES, WARPS * 16)
#define BLOCKS DIVIDE_UP(KEYS, BLOCK)
// A token's key and value, in 16-byte pieces. One more makes it odd, which spreads the eight rows
// that ldmatrix reads over all the banks.
#define KEY_PIECES (DEPTH / 8)
#define PIECES (KEY_PIECES + VALUE_DEPTH / 8)
#define PITCH (PIECES + 1)

// Places past the last key repeat it, so that they hold finite values.
INLINE void fetch(Sizes sizes, local uint4* stage, global const ushort* keys,
                  global const ushort* values, int image, int head, int block) {
  const int count = min(BLOCK, ROUND_UP(KEYS, 16) - block * BLOCK);
  // Four lanes share a token, and so the work of finding it.
  for (int token = get_local_id(0) / 4; token < count; token += THREADS / 4) {
    const int key = min(block * BLOCK + token, KEYS - 1), own = get_local_id(0) % 4;
    local uint4* to = stage + token * PITCH + own;
    global const ushort* key_from = keys + key_offset(sizes, image, head, key) + 8 * own;
    global const ushort* value_from = values + value_offset(sizes, image, head, key) + 8 * own;
    UNROLL for (int piece = 0; piece < KEY_PIECES; piece += 4) {
      if (piece + own < KEY_PIECES)
        copy_piece(shared_address(to + piece), key_from + 8 * piece, true);
    }
    UNROLL for (int piece = 0; piece < VALUE_DEPTH / 8; piece += 4) {
      if (piece + own < VALUE_DEPTH / 8)
        copy_piece(shared_address(to + KEY_PIECES + piece), value_from + 8 * piece, true);
    }
  }
}

// Where `count` is a constant, the products of unused keys fall away.
INLINE void attend(Sizes sizes, Rows* rows, local const uint4* stage, int block, int count) {
  const int lane = lane_id();
  float scores[BLOCK / 2], biases[BLOCK / 2], fades[2];
  load_biases(sizes, biases, rows, block);
  FOR_SCORES(index) scores[index] = 0;
  UNROLL for (int step_number = 0; step_number < DEPTH / 16; ++step_number) {
    UNROLL for (int sixteen = 0; sixteen < BLOCK / 16; ++sixteen) {
      if (16 * sixteen >= count) continue;
      const int key = 16 * sixteen + lane / 16 * 8 + lane % 8;
      const uint4 keys = load_matrices(stage + key * PITCH + 2 * step_number + lane / 8 % 2, false);
      multiply_halves(OUTPUT.element, scores + 8 * sixteen, rows->queries[step_number], keys.lo);
      multiply_halves(OUTPUT.element, scores + 8 * sixteen + 4, rows->queries[step_number],
                      keys.hi);
    }
  }
  exponentiate(sizes, rows, scores, biases, block, fades);
  FOR_RESULTS(index) rows->results[index] *= fades[SIDE_OF(index)];

  UNROLL for (int sixteen = 0; sixteen < BLOCK / 16; ++sixteen) {
    if (16 * sixteen >= count) continue;
    const uint4 weights = packed_weights(sizes, scores, sixteen);
    UNROLL for (int step_number = 0; step_number < VALUE_DEPTH / 16; ++step_number) {
      const int key = 16 * sixteen + lane % 16;
      const uint4 values =
          load_matrices(stage + key * PITCH + KEY_PIECES + 2 * step_number + lane / 16, true);
      multiply_halves(OUTPUT.element, rows->results + 8 * step_number, weights, values.lo);
      multiply_halves(OUTPUT.element, rows->results + 8 * step_number + 4, weights, values.hi);
    }
  }
}

kernel WORK_GROUP(THREADS) void nvidia_attention(LAYER_PARAMETERS, global const float* bias) {
  local uint4 stages[2][BLOCK * PITCH];
  const Sizes sizes = table.at;
  const int group = get_group_id(0);
  const int image = group / PARTS / HEADS, head = group / PARTS % HEADS;
  fetch(sizes, stages[0], operand_1, operand_2, image, head, 0);
  Rows rows;
  start_rows(sizes, &rows, input, ALL_BIASES, image, head,
             (group % PARTS * WARPS + get_local_id(0) / WARP) * 16);

  // The barrier also says that every warp is done with the stage that is filled next.
  _Pragma("unroll 1") for (int block = 0; block < BLOCKS - 1; ++block) {
    await_own_copies();
    barrier(CLK_LOCAL_MEM_FENCE);
    fetch(sizes, stages[(block + 1) % 2], operand_1, operand_2, image, head, block + 1);
    attend(sizes, &rows, stages[block % 2], block, BLOCK);
  }
  await_own_copies();
  barrier(CLK_LOCAL_MEM_FENCE);
  attend(sizes, &rows, stages[(BLOCKS - 1) % 2], BLOCKS - 1, KEYS - (BLOCKS - 1) * BLOCK);
  store_rows(sizes, &rows, OUTPUT_DATA, operand_2);
}
