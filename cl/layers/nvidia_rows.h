// The softmax of attention on NVIDIA's tensor cores, in fp16 or bf16. Scores stay in registers, and
// the softmax is kept up as the keys go by, BLOCK at a time (Dao, arXiv:2307.08691).
//
// A warp owns 16 queries. Of each 8 scores or results, lane 4g + t holds columns 2t and 2t + 1 of
// row g, and then of row g + 8. Two such tiles of scores, once packed, are the left operand of the
// product with the values.
//
// WHOLE_BLOCKS  every block that is taken is sure to be full of keys
#include "conv/nvidia/warp.h"
#include "layers/attention.h"

#define FOR_SCORES(index) UNROLL for (int index = 0; index < BLOCK / 2; ++index)
#define FOR_RESULTS(index) UNROLL for (int index = 0; index < VALUE_DEPTH / 2; ++index)
#define FOR_SIDES(side) UNROLL for (int side = 0; side < 2; ++side)
#define SIDE_OF(index) ((index) / 2 % 2)
#define KEY_OF(index) ((index) / 4 * 8 + (uint)lane_id() % 4 * 2 + (index) % 2)

// A positive factor keeps the order of the scores, so without a bias it waits, and shares an
// instruction with the subtraction of the largest. Exponents are to the base 2.
#define DEFERRED (!BIASED && SCALE > 0)
#define LATE_FACTOR (DEFERRED ? SCALE * M_LOG2E_F : M_LOG2E_F)
// The largest score of a row that has seen no key. Its product with a deferred factor is finite.
#define LEAST_TOP (DEFERRED ? -0.5f * FLT_MAX / fmax(LATE_FACTOR, 1.0f) : -FLT_MAX)

// What a lane holds of its two rows.
typedef struct {
  int image, head, query;
  uint4 queries[DEPTH / 16];
  float results[VALUE_DEPTH / 2];
  float largest[2], total[2];
  BiasRow biases[2];
} Rows;

INLINE float of_lane(float value, int mask) {
  __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(mask));
  return value;
}

INLINE float two_to(float x) {
  __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Rows past the last query repeat it.
INLINE void start_rows(Sizes sizes, Rows* rows, global const void* input, BiasRow biases, int image,
                       int head, int first_query) {
  rows->image = image, rows->head = head, rows->query = first_query + lane_id() / 4;
  global const uint* words[2];
  FOR_SIDES(side) {
    const int query = min(rows->query + 8 * side, QUERIES - 1);
    words[side] =
        (global const uint*)input + query_offset(sizes, image, head, query) / 2 + lane_id() % 4;
    rows->biases[side] = bias_row(sizes, biases, image, head, query);
    rows->largest[side] = LEAST_TOP;
    rows->total[side] = 0;
  }
  UNROLL for (int sixteen = 0; sixteen < DEPTH / 16; ++sixteen) {
    rows->queries[sixteen] = (uint4)(words[0][8 * sixteen], words[1][8 * sixteen],
                                     words[0][8 * sixteen + 4], words[1][8 * sixteen + 4]);
  }
  FOR_RESULTS(index) rows->results[index] = 0;
}

INLINE void load_biases(Sizes sizes, float biases[BLOCK / 2], const Rows* rows, uint block) {
  if (!BIASED) return;
  FOR_SCORES(index) {
    const uint key = block * BLOCK + KEY_OF(index);
    biases[index] =
        bias_at(sizes, rows->biases[SIDE_OF(index)], WHOLE_BLOCKS ? key : min(key, (uint)KEYS - 1));
  }
}

// Replaces the scores by their exponentials, and says by how much the results so far must fade.
INLINE void exponentiate(Sizes sizes, Rows* rows, float scores[BLOCK / 2],
                         const float biases[BLOCK / 2], int block, float fades[2]) {
  if (!DEFERRED)
    FOR_SCORES(index) scores[index] = scores[index] * SCALE + (BIASED ? biases[index] : 0);
  const int count = KEYS - block * BLOCK;
  if (!WHOLE_BLOCKS && count < BLOCK)
    FOR_SCORES(index) scores[index] = (int)KEY_OF(index) < count ? scores[index] : -INFINITY;

  // Two chains for each row, since a warp has few others to hide behind.
  float largest[4] = {rows->largest[0], -FLT_MAX, rows->largest[1], -FLT_MAX};
  FOR_SCORES(index) largest[index % 4] = fmax(largest[index % 4], scores[index]);
  FOR_SIDES(side) {
    float top = fmax(largest[2 * side], largest[2 * side + 1]);
    top = fmax(top, of_lane(top, 1));
    top = fmax(top, of_lane(top, 2));
    fades[side] = two_to((rows->largest[side] - top) * LATE_FACTOR);
    rows->largest[side] = top;
  }
  float totals[4] = {rows->total[0] * fades[0], 0, rows->total[1] * fades[1], 0};
  FOR_SCORES(index) {
    // A mask of the lowest float would overflow if it met the factor first.
    const float top = rows->largest[SIDE_OF(index)];
    scores[index] = two_to(DEFERRED ? fma(scores[index], LATE_FACTOR, -top * LATE_FACTOR)
                                    : (scores[index] - top) * LATE_FACTOR);
    totals[index % 4] += scores[index];
  }
  FOR_SIDES(side) rows->total[side] = totals[2 * side] + totals[2 * side + 1];
}

// The left operand over keys 16 x `sixteen` and on.
INLINE uint4 packed_weights(Sizes sizes, const float scores[BLOCK / 2], int sixteen) {
  const float* own = scores + 8 * sixteen;
  return (uint4)(pack_pair(OUTPUT.element, (float2)(own[0], own[1])),
                 pack_pair(OUTPUT.element, (float2)(own[2], own[3])),
                 pack_pair(OUTPUT.element, (float2)(own[4], own[5])),
                 pack_pair(OUTPUT.element, (float2)(own[6], own[7])));
}

// A result lies between the values, so it cannot overflow.
INLINE uint packed_result(Sizes sizes, float first, float second) {
  return pack_pair(OUTPUT.element, clamp_to((Floats)(first, second, 0, 0), LOW, HIGH).lo);
}

INLINE void store_rows(Sizes sizes, const Rows* rows, global void* output,
                       global const void* values) {
  float totals[2];
  FOR_SIDES(side) {
    totals[side] = rows->total[side] + of_lane(rows->total[side], 1);
    totals[side] += of_lane(totals[side], 2);
  }
  FOR_SIDES(side) {
    const int query = rows->query + 8 * side;
    if (query >= QUERIES) continue;
    global uint* words = (global uint*)output +
                         result_offset(sizes, rows->image, rows->head, query) / 2 + lane_id() % 4;
    const float factor = 1 / totals[side];
    UNROLL for (int tile = 0; tile < VALUE_DEPTH / 8; ++tile) {
      const float* own = rows->results + 4 * tile + 2 * side;
      words[4 * tile] = packed_result(sizes, own[0] * factor, own[1] * factor);
    }
    if (!is_cleared(totals[side])) continue;
    _Pragma("unroll 1") for (int tile = 0; tile < VALUE_DEPTH / 8; ++tile) {
      const int at = 8 * tile + lane_id() % 4 * 2;
      words[4 * tile] =
          packed_result(sizes, cleared_result(sizes, values, rows->image, rows->head, at),
                        cleared_result(sizes, values, rows->image, rows->head, at + 1));
    }
  }
}
