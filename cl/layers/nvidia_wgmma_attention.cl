// Attention with wgmma. As in FlashAttention-3 (Shah et al., arXiv:2407.08608), the softmax of one
// block of keys runs while the tensor cores multiply the block before it by its values.
//
// A warpgroup owns 64 queries of one head, and copies their keys and values itself. With KEY_PARTS
// of 2 both warpgroups own the same queries and take the blocks in turn, which halves the latency.
//
//   turn          0        1        2
//   tensor cores  Q K0     Q K1     Q K2
//                          P0 V0    P1 V1    P2 V2
//   the others       P0        P1       P2
//
// A block of tokens lies in slabs of 32, 64 or 128 bytes a token, each a swizzled matrix. The
// values are read as they lie, transposed.
//
// STAGES                       blocks that are in flight or in use
// SLOTS                        as many, or all the turns if those are fewer; enough for a Board
// KEY_OFFSET, VALUE_OFFSET     of token `place` within its image, in elements
// FIRST_SCORES, MORE_SCORES    one instruction of Q K, which sets its sums or adds to them
// WEIGH                        one of P V
#include "conv/nvidia/hopper.h"
#include "layers/nvidia_rows.h"

#define SUM(value) "+f"(value)
#define QUERY_TILES DIVIDE_UP(QUERIES, 64)
#define TURNS DIVIDE_UP(KEYS, BLOCK* KEY_PARTS)
#define SLAB_BYTES(depth) ((depth) % 64 == 0 ? 128 : (depth) % 32 == 0 ? 64 : 32)

typedef struct __attribute__((aligned(1024))) {
  uchar keys[BLOCK * 2 * DEPTH], values[BLOCK * 2 * VALUE_DEPTH];
} Stage;

typedef Stage Stages[2][SLOTS];

typedef struct {
  global const ushort *keys, *values;  // Of the image.
  uint first_place;                    // Of the head.
} Tokens;

// Places past the last key repeat it, so that they hold finite values.
INLINE void copy_tokens(Sizes sizes, local uchar* slabs, Tokens tokens, bool are_values,
                        uint block) {
  const uint depth = are_values ? VALUE_DEPTH : DEPTH, bytes = SLAB_BYTES(depth);
  const uint item = get_local_id(0) % WARPGROUP, piece = item % (bytes / 16);
  const uint at_once = WARPGROUP * 16 / bytes;
  if (at_once > BLOCK && item / (bytes / 16) >= BLOCK) return;
  UNROLL for (uint first = 0; first < BLOCK; first += at_once) {
    const uint token = first + item / (bytes / 16), key = block * BLOCK + token;
    const uint place = tokens.first_place + (WHOLE_BLOCKS ? key : min(key, (uint)KEYS - 1));
    global const ushort* source =
        are_values ? tokens.values + VALUE_OFFSET(place) : tokens.keys + KEY_OFFSET(place);
    const uint target =
        shared_address(slabs) + token * bytes + 16 * (piece ^ swizzle_of(token, bytes));
    UNROLL for (uint byte = 0; byte < 2 * depth; byte += bytes)
        copy_piece(target + byte * BLOCK, source + byte / 2 + 8 * piece, true);
  }
}

INLINE void copy_turn(Sizes sizes, local Stage* stage, Tokens tokens, uint turn, uint part) {
  if (turn < (uint)TURNS) {
    copy_tokens(sizes, stage->keys, tokens, false, turn * KEY_PARTS + part);
    copy_tokens(sizes, stage->values, tokens, true, turn * KEY_PARTS + part);
  }
  commit_copies();
}

INLINE void start_scores(float scores[BLOCK / 2], const Rows* rows, local const Stage* stage) {
  const uint bytes = SLAB_BYTES(DEPTH);
  const ulong keys = swizzled_descriptor(shared_address(stage->keys), bytes);
  begin_products();
  FIRST_SCORES(scores, rows->queries[0], keys);
  UNROLL for (uint byte = 32; byte < 2 * DEPTH; byte += 32) {
    MORE_SCORES(scores, rows->queries[byte / 32],
                keys + (byte / bytes * bytes * BLOCK + byte % bytes) / 16);
  }
  commit_products();
}

INLINE void start_weighing(Rows* rows, const uint4 weights[BLOCK / 16], local const Stage* stage) {
  const uint bytes = SLAB_BYTES(VALUE_DEPTH);
  const ulong values = transposed_descriptor(shared_address(stage->values), bytes, BLOCK * bytes);
  FOR_RESULTS(index) PIN(rows->results[index]);
  begin_products();
  UNROLL for (uint sixteen = 0; sixteen < BLOCK / 16; ++sixteen)
      WEIGH(rows->results, weights[sixteen], values + sixteen * bytes);
  commit_products();
}

// The second warpgroup hands its rows to the first, through its own stages.
typedef float Board[(4 + VALUE_DEPTH / 2) * WARPGROUP];
typedef char BoardFits[KEY_PARTS == 1 || sizeof(Board) <= SLOTS * sizeof(Stage) ? 1 : -1];

INLINE void join_parts(Rows* rows, local float* board, uint part) {
  board += get_local_id(0) % WARPGROUP;
  if (part == 1) {
    sync_some(2, WARPGROUP);
    FOR_RESULTS(index) board[(4 + index) * WARPGROUP] = rows->results[index];
    FOR_SIDES(side) {
      board[side * WARPGROUP] = rows->largest[side];
      board[(2 + side) * WARPGROUP] = rows->total[side];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (part == 1) return;
  float own[2], other[2];
  FOR_SIDES(side) {
    const float top = fmax(rows->largest[side], board[side * WARPGROUP]);
    own[side] = two_to((rows->largest[side] - top) * LATE_FACTOR);
    other[side] = two_to((board[side * WARPGROUP] - top) * LATE_FACTOR);
    rows->total[side] = rows->total[side] * own[side] + board[(2 + side) * WARPGROUP] * other[side];
  }
  FOR_RESULTS(index) {
    rows->results[index] = rows->results[index] * own[SIDE_OF(index)] +
                           board[(4 + index) * WARPGROUP] * other[SIDE_OF(index)];
  }
}

kernel WORK_GROUP(2 * WARPGROUP) void nvidia_wgmma_attention(LAYER_PARAMETERS,
                                                             global const float* bias) {
  LOCAL(Stages, all_stages);
#if RESIDENT == 2 && !defined(LINK)
  __asm__ volatile("//resident 2");
#endif
  const Sizes sizes = table.at;
  const uint warp = warp_id(), warpgroup = warp / 4, part = warpgroup % KEY_PARTS;
  const uint unit = (2 * get_group_id(0) + warpgroup) / KEY_PARTS;
  const int image = unit / QUERY_TILES / HEADS, head = unit / QUERY_TILES % HEADS;
  local Stage* stages = (*all_stages)[warpgroup];
  const Tokens tokens = {(global const ushort*)operand_1 + offset_of(KEY_MAP, (Cell){image}, 0),
                         (global const ushort*)operand_2 + offset_of(SECOND, (Cell){image}, 0),
                         head * KEYS};
  pass(GATE);
  if (image >= images) return;
  _Pragma("unroll 1") for (uint turn = 0; turn < STAGES - 1; ++turn)
      copy_turn(sizes, stages + turn, tokens, turn, part);
  Rows rows;
  start_rows(sizes, &rows, input, ALL_BIASES, image, head, unit % QUERY_TILES * 64 + warp % 4 * 16);

  float scores[BLOCK / 2], biases[BLOCK / 2], fades[2];
  uint4 weights[BLOCK / 16];
  load_biases(sizes, biases, &rows, part);
  AWAIT_COPIES_BUT(STAGES - 2);
  publish_to_async_units();
  sync_some(1 + warpgroup, WARPGROUP);
  start_scores(scores, &rows, stages);
  await_committed_products(false);
  FOR_SCORES(index) PIN(scores[index]);
  exponentiate(sizes, &rows, scores, biases, part, fades);
  UNROLL for (int sixteen = 0; sixteen < BLOCK / 16; ++sixteen) weights[sixteen] =
      packed_weights(sizes, scores, sixteen);

  uint before = 0;
  _Pragma("unroll 1") for (uint turn = 1; turn < (uint)TURNS; ++turn) {
    // Past the barrier, this block has landed and every warp is done with the last but one.
    AWAIT_COPIES_BUT(STAGES - 3);
    publish_to_async_units();
    sync_some(1 + warpgroup, WARPGROUP);
    const uint slot = before + 1 == STAGES ? 0 : before + 1;
    start_scores(scores, &rows, stages + slot);
    start_weighing(&rows, weights, stages + before);
    copy_turn(sizes, stages + (before == 0 ? STAGES : before) - 1, tokens, turn + STAGES - 2, part);
    load_biases(sizes, biases, &rows, turn * KEY_PARTS + part);
    await_committed_products(true);
    FOR_SCORES(index) PIN(scores[index]);
    exponentiate(sizes, &rows, scores, biases, turn * KEY_PARTS + part, fades);
    FOR_SCORES(index) PIN(scores[index]);
    await_committed_products(false);
    FOR_RESULTS(index) {
      PIN(rows.results[index]);
      rows.results[index] *= fades[SIDE_OF(index)];
    }
    UNROLL for (int sixteen = 0; sixteen < BLOCK / 16; ++sixteen) weights[sixteen] =
        packed_weights(sizes, scores, sixteen);
    before = slot;
  }
  start_weighing(&rows, weights, stages + before);
  await_committed_products(false);
  FOR_RESULTS(index) PIN(rows.results[index]);

  if (KEY_PARTS > 1) join_parts(&rows, (local float*)(*all_stages)[1], part);
  if (part == 0) store_rows(sizes, &rows, OUTPUT_DATA, operand_2);
}
