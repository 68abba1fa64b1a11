// Attention in fp16 or bf16 with mma.sync, as FlashAttention-2 (Dao, arXiv:2307.08691): scores stay
// in registers, and the softmax is kept up as the keys go by.
//
// A work-group owns WARPS * 16 queries of one head, and each warp 16 of them. The keys and values
// pass through local memory BLOCK at a time, the next block loading while this one is used.
//
// Of a 16x8 tile of sums, lane 4g + t holds columns 2t and 2t + 1 of row g (.lo) and of row g + 8
// (.hi). Two such tiles of scores, once packed, are the left operand of the product with the
// values.
//
// TYPE  the element's name in PTX. attention.h has the layouts and the other macros.
#include "layers/attention.h"

#define THREADS (WARPS * 32)
#define PARTS DIVIDE_UP(QUERIES, WARPS * 16)
#define BLOCKS DIVIDE_UP(KEYS, BLOCK)
// A token's key and value, in 16-byte pieces. One more makes it odd, which spreads the eight rows
// that ldmatrix reads over all the banks.
#define KEY_PIECES (DEPTH / 8)
#define PIECES (KEY_PIECES + VALUE_DEPTH / 8)
#define PITCH (PIECES + 1)

INLINE uint address_of(local const uint4* piece) { return (uint)(size_t)piece; }

INLINE void copy_async(local uint4* to, global const ushort* from) {
  __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address_of(to)), "l"(from)
                   : "memory");
}

INLINE void await_copies(void) { __asm__ volatile("cp.async.wait_all;" ::: "memory"); }

// Four 8x8 matrices. Lanes 8n to 8n + 7 point at the rows of the nth.
INLINE uint4 load_matrices(local const uint4* row, bool transposed) {
  uint a, b, c, d;
  if (transposed) {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(address_of(row))
                     : "memory");
  } else {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(address_of(row))
                     : "memory");
  }
  return (uint4)(a, b, c, d);
}

INLINE float4 multiply_add(uint4 left, uint2 right, float4 sums) {
  float a = sums.x, b = sums.y, c = sums.z, d = sums.w;
  __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32." TYPE "." TYPE
                   ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
                   : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right.x),
                     "r"(right.y));
  return (float4)(a, b, c, d);
}

INLINE uint packed(float2 pair) {
  uint word;
  __asm__("cvt.rn." TYPE "x2.f32 %0, %2, %1;" : "=r"(word) : "f"(pair.x), "f"(pair.y));
  return word;
}

INLINE float of_lane(float value, int mask) {
  __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(mask));
  return value;
}

INLINE float two_to(float x) {
  __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

INLINE float2 of_neighbour(float2 pair, int mask) {
  return (float2)(of_lane(pair.x, mask), of_lane(pair.y, mask));
}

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
      if (piece + own < KEY_PIECES) copy_async(to + piece, key_from + 8 * piece);
    }
    UNROLL for (int piece = 0; piece < VALUE_DEPTH / 8; piece += 4) {
      if (piece + own < VALUE_DEPTH / 8)
        copy_async(to + KEY_PIECES + piece, value_from + 8 * piece);
    }
  }
}

// Exponents are to the base 2. A positive factor keeps the order of the scores, so without a bias
// it waits, and shares an instruction with the subtraction of the largest.
#define DEFERRED (!BIASED && SCALE > 0)
#define EARLY_FACTOR (DEFERRED ? 1.0f : SCALE * M_LOG2E_F)
#define LATE_FACTOR (DEFERRED ? SCALE * M_LOG2E_F : 1.0f)

// What a lane holds of its two rows.
typedef struct {
  uint4 queries[DEPTH / 16];
  float4 results[VALUE_DEPTH / 8];
  float2 largest, total;
  global const float *upper_bias, *lower_bias;
} Rows;

// Takes in `count` keys from number `first` on. Where `count` is a constant, unused tiles fall
// away.
INLINE void attend(Sizes sizes, Rows* rows, local const uint4* stage, int first, int count) {
  const int lane = get_local_id(0) % 32;
  float4 scores[BLOCK / 8];
  UNROLL for (int tile = 0; tile < BLOCK / 8; ++tile) scores[tile] = 0;
  UNROLL for (int step_number = 0; step_number < DEPTH / 16; ++step_number) {
    UNROLL for (int pair = 0; pair < BLOCK / 16; ++pair) {
      if (16 * pair >= count) continue;
      const int key = 16 * pair + lane / 16 * 8 + lane % 8;
      const uint4 keys = load_matrices(stage + key * PITCH + 2 * step_number + lane / 8 % 2, false);
      scores[2 * pair] = multiply_add(rows->queries[step_number], keys.lo, scores[2 * pair]);
      scores[2 * pair + 1] =
          multiply_add(rows->queries[step_number], keys.hi, scores[2 * pair + 1]);
    }
  }

  float2 largest = rows->largest;
  UNROLL for (int tile = 0; tile < BLOCK / 8; ++tile) {
    if (8 * tile >= ROUND_UP(count, 16)) continue;
    const int key = 8 * tile + lane % 4 * 2;
    float4 own = scores[tile] * EARLY_FACTOR;
    if (BIASED) {
      const int even = min(first + key, KEYS - 1), odd = min(first + key + 1, KEYS - 1);
      const float4 bias = (float4)(rows->upper_bias[even], rows->upper_bias[odd],
                                   rows->lower_bias[even], rows->lower_bias[odd]);
      own += bias * M_LOG2E_F;
    }
    if (8 * tile + 8 > count) own = key + (int4)(0, 1, 0, 1) < count ? own : (float4)-INFINITY;
    largest = fmax(largest, fmax(own.even, own.odd));
    scores[tile] = own;
  }
  largest = fmax(largest, of_neighbour(largest, 1));
  largest = fmax(largest, of_neighbour(largest, 2));
  const float2 drop = (rows->largest - largest) * LATE_FACTOR, shift = -largest * LATE_FACTOR;
  const float2 fade = (float2)(two_to(drop.x), two_to(drop.y));
  rows->largest = largest;
  rows->total *= fade;
  UNROLL for (int tile = 0; tile < VALUE_DEPTH / 8; ++tile) rows->results[tile] *= fade.xxyy;

  UNROLL for (int pair = 0; pair < BLOCK / 16; ++pair) {
    if (16 * pair >= count) continue;
    uint2 halves[2];
    UNROLL for (int side = 0; side < 2; ++side) {
      float4 own = fma(scores[2 * pair + side], LATE_FACTOR, shift.xxyy);
      own = (float4)(two_to(own.x), two_to(own.y), two_to(own.z), two_to(own.w));
      rows->total += own.even + own.odd;
      halves[side] = (uint2)(packed(own.lo), packed(own.hi));
    }
    const uint4 weights = (uint4)(halves[0], halves[1]);
    UNROLL for (int step_number = 0; step_number < VALUE_DEPTH / 16; ++step_number) {
      const int key = 16 * pair + lane % 16;
      const uint4 values =
          load_matrices(stage + key * PITCH + KEY_PIECES + 2 * step_number + lane / 16, true);
      rows->results[2 * step_number] =
          multiply_add(weights, values.lo, rows->results[2 * step_number]);
      rows->results[2 * step_number + 1] =
          multiply_add(weights, values.hi, rows->results[2 * step_number + 1]);
    }
  }
}

kernel WORK_GROUP(THREADS) void nvidia_attention(LAYER_PARAMETERS, global const float* bias) {
  local uint4 stages[2][BLOCK * PITCH];
  const Sizes sizes = table.at;
  const int group = get_group_id(0), lane = get_local_id(0) % 32;
  const int image = group / PARTS / HEADS, head = group / PARTS % HEADS;
  fetch(sizes, stages[0], operand_1, operand_2, image, head, 0);

  const int query = (group % PARTS * WARPS + get_local_id(0) / 32) * 16 + lane / 4;
  const int upper = min(query, QUERIES - 1), lower = min(query + 8, QUERIES - 1);
  global const uint* upper_words =
      (global const uint*)input + query_offset(sizes, image, head, upper) / 2 + lane % 4;
  global const uint* lower_words =
      (global const uint*)input + query_offset(sizes, image, head, lower) / 2 + lane % 4;
  Rows rows;
  UNROLL for (int step_number = 0; step_number < DEPTH / 16; ++step_number) {
    rows.queries[step_number] =
        (uint4)(upper_words[8 * step_number], lower_words[8 * step_number],
                upper_words[8 * step_number + 4], lower_words[8 * step_number + 4]);
  }
  UNROLL for (int tile = 0; tile < VALUE_DEPTH / 8; ++tile) rows.results[tile] = 0;
  rows.largest = -FLT_MAX;
  rows.total = 0;
  rows.upper_bias = bias + (BIASED ? (head * QUERIES + upper) * KEYS : 0);
  rows.lower_bias = bias + (BIASED ? (head * QUERIES + lower) * KEYS : 0);

  // The barrier also says that every warp is done with the stage that is filled next.
  _Pragma("unroll 1") for (int block = 0; block < BLOCKS - 1; ++block) {
    await_copies();
    barrier(CLK_LOCAL_MEM_FENCE);
    fetch(sizes, stages[(block + 1) % 2], operand_1, operand_2, image, head, block + 1);
    attend(sizes, &rows, stages[block % 2], block * BLOCK, BLOCK);
  }
  await_copies();
  barrier(CLK_LOCAL_MEM_FENCE);
  attend(sizes, &rows, stages[(BLOCKS - 1) % 2], (BLOCKS - 1) * BLOCK, KEYS - (BLOCKS - 1) * BLOCK);

  float2 total = rows.total + of_neighbour(rows.total, 1);
  total += of_neighbour(total, 2);
  const float2 factor = 1 / total;
  global uint* upper_result =
      (global uint*)OUTPUT_DATA + result_offset(sizes, image, head, upper) / 2 + lane % 4;
  global uint* lower_result =
      (global uint*)OUTPUT_DATA + result_offset(sizes, image, head, lower) / 2 + lane % 4;
  // A result lies between the values, so it cannot overflow.
  UNROLL for (int tile = 0; tile < VALUE_DEPTH / 8; ++tile) {
    const float4 result = clamp_to(rows.results[tile] * factor.xxyy, LOW, HIGH);
    if (query < QUERIES) upper_result[4 * tile] = packed(result.lo);
    if (query + 8 < QUERIES) lower_result[4 * tile] = packed(result.hi);
  }
  if (!is_cleared(total.x) && !is_cleared(total.y)) return;
  _Pragma("unroll 1") for (int tile = 0; tile < VALUE_DEPTH / 8; ++tile) {
    const int at = 8 * tile + lane % 4 * 2;
    const float2 pair = (float2)(cleared_result(sizes, operand_2, image, head, at),
                                 cleared_result(sizes, operand_2, image, head, at + 1));
    const uint result = packed(clamp_to(pair.xyxy, LOW, HIGH).lo);
    if (query < QUERIES && is_cleared(total.x)) upper_result[4 * tile] = result;
    if (query + 8 < QUERIES && is_cleared(total.y)) lower_result[4 * tile] = result;
  }
}
