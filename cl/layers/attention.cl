// Attention on any device, with a softmax that is kept up as the keys go by, so that no scores are
// stored (Milakov and Gimelshein, arXiv:1805.02867; Rabe and Staats, arXiv:2112.05682).
//
// A work-item owns LANES queries of one head, one in each lane of its vectors: a register's worth
// on a CPU, and one on a GPU. It takes BLOCK keys at a time. Neighbouring work-items read the same
// keys and values. attention.h has the layouts and the other macros.
#include "layers/attention.h"

#if LANES == 1
typedef float Lanes;
#define EXP exp
#else
typedef Floats Lanes;
#define EXP(x) power_of_two((x)*M_LOG2E_F)
#endif

typedef union {
  Lanes vector;
  float each[LANES];
} Split;

#define TILES DIVIDE_UP(QUERIES, LANES)

// A result may start at any channel, so it is stored value by value.
INLINE void put_one(Sizes sizes, global void* output, uint offset, float real, Overflow overflow) {
  const Floats stored = QUANTISE(OUTPUT, (Floats)real);
  if (OUTPUT.element == F16) {
    check_range(F16, real, overflow);
    vstore_half(real, offset, (global half*)output);
  } else if (OUTPUT.element == BF16) {
    ((global ushort*)output)[offset] = round_off(stored, 16).x >> 16;
  } else if (OUTPUT.element == U8) {
    ((global uchar*)output)[offset] = convert_uchar_sat_rte(stored.x);
  } else {
    ((global float*)output)[offset] =
        OUTPUT.element == TF32 ? as_float(round_off(stored, 13).x) : real;
  }
}

kernel WORK_GROUP(GROUP_SIZE) void attention(LAYER_PARAMETERS, global const float* bias) {
  const Sizes sizes = table.at;
  const int index = get_global_id(0);
  const int image = index / TILES / HEADS, head = index / TILES % HEADS,
            first = index % TILES * LANES;
  if (image >= images) return;

  Split queries[DEPTH], results[VALUE_DEPTH];
  BiasRow biases[LANES];
  for (int lane = 0; lane < LANES; ++lane) {
    const int query = min(first + lane, QUERIES - 1);
    if (BIASED) biases[lane] = bias_row(sizes, ALL_BIASES, image, head, query);
    const uint offset = query_offset(sizes, image, head, query);
    for (int at = 0; at < DEPTH; ++at)
      queries[at].each[lane] = SCALE * real_of(INPUT, input, offset, at);
  }
  for (int at = 0; at < VALUE_DEPTH; ++at) results[at].vector = 0;

  Lanes largest = -FLT_MAX, total = 0;
  for (int block = 0; block < KEYS; block += BLOCK) {
    uint keys[BLOCK], values[BLOCK];
    Lanes scores[BLOCK];
    UNROLL for (int key = 0; key < BLOCK; ++key) {
      const int own = min(block + key, KEYS - 1);
      keys[key] = key_offset(sizes, image, head, own);
      values[key] = value_offset(sizes, image, head, own);
      Split start = {0};
      for (int lane = 0; BIASED && lane < LANES; ++lane) {
        start.each[lane] = bias_at(sizes, biases[lane], own);
      }
      scores[key] = block + key < KEYS ? start.vector : (Lanes)-INFINITY;
    }
    for (int at = 0; at < DEPTH; ++at) {
      UNROLL for (int key = 0; key < BLOCK; ++key) {
        const Lanes factor = real_of(KEY_MAP, operand_1, keys[key], at);
        scores[key] = fast_fma(queries[at].vector, factor, scores[key]);
      }
    }

    const Lanes before = largest;
    UNROLL for (int key = 0; key < BLOCK; ++key) largest = fmax(largest, scores[key]);
    const Lanes fade = EXP(before - largest);
    total *= fade;
    UNROLL for (int key = 0; key < BLOCK; ++key) {
      scores[key] = EXP(scores[key] - largest);
      total += scores[key];
    }
    for (int at = 0; at < VALUE_DEPTH; ++at) {
      Lanes sum = 0;
      UNROLL for (int key = 0; key < BLOCK; ++key) {
        sum = fast_fma(scores[key], (Lanes)real_of(SECOND, operand_2, values[key], at), sum);
      }
      results[at].vector = fast_fma(results[at].vector, fade, sum);
    }
  }

  for (int at = 0; at < VALUE_DEPTH; ++at) results[at].vector /= total;
  const Split totals = {total};
  const Overflow overflow = {first_overflow, layer_number};
  for (int lane = 0; lane < LANES && first + lane < QUERIES; ++lane) {
    const uint offset = result_offset(sizes, image, head, first + lane);
    for (int at = 0; at < VALUE_DEPTH; ++at) {
      const float result = is_cleared(totals.each[lane])
                               ? cleared_result(sizes, operand_2, image, head, at)
                               : results[at].each[lane];
      put_one(sizes, OUTPUT_DATA, offset + at, clamp_to((Floats)result, LOW, HIGH).x, overflow);
    }
    // A pixel's last result fills its padding.
    if (offset % OUTPUT.pitch + VALUE_DEPTH != OUTPUT.channels) continue;
    for (int at = 0; at < OUTPUT.stored_channels - OUTPUT.channels; ++at) {
      put_one(sizes, OUTPUT_DATA, offset + VALUE_DEPTH + at, 0, overflow);
    }
  }
}
