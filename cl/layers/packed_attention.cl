// Attention on a GPU with a dot product of units.h, by the method of attention.cl. A work-item owns
// one query, and its work-group stages STAGED keys and values at a time.
//
//          scores                                   results
//   bytes  dot products                             floats
//   halves dot products, if those sum in floats     runs of BLOCK halves
//
// A run of halves would not do for a score, whose error the exponential multiplies by its size.
#include "conv/gpu/units.h"
#include "layers/attention.h"

#define BLOCK 8
#define STAGED 32
#define PIECE (INTEGER ? 16 : 8)
#define KEY_PIECES (DEPTH / PIECE)
#define VALUE_PIECES (VALUE_DEPTH / PIECE)
#define QUERY_TILES DIVIDE_UP(QUERIES, QUERY_ITEMS)

// What an operand's bytes hold for zero, as the unit reads them.
#define QUERY_ZERO ((int)INPUT.zero_point - VALUE_FLIP)
#define KEY_ZERO ((int)KEY_MAP.zero_point - 128)

// A piece takes more room once it is floats.
typedef struct {
  uint4 queries[KEY_PIECES][QUERY_ITEMS];  // Beside the results, they would not fit in registers.
  uint4 keys[STAGED][KEY_PIECES * (SUMS_IN_RUNS ? 2 : 1)];
  uint4 values[STAGED][VALUE_PIECES * (INTEGER ? 4 : 1)];
  int key_sums[STAGED];
  int last_large;  // The last stage with a value of which BLOCK could overflow a run.
} Staged;

INLINE uint4 piece_of(global const void* data, uint offset, int piece) {
  return ((global const uint4*)((global const uchar*)data + offset * (16 / PIECE)))[piece];
}

INLINE float2 floats_in(uint word) { return vloada_half2(0, (const half*)&word); }
INLINE float4 floats_in_two(uint2 words) {
  return (float4)(floats_in(words.x), floats_in(words.y));
}

INLINE int sum_of_bytes(uint4 piece, bool is_signed) {
  const int16 bytes =
      is_signed ? convert_int16(as_char16(piece)) : convert_int16(as_uchar16(piece));
  const int4 four = bytes.lo.lo + bytes.lo.hi + bytes.hi.lo + bytes.hi.hi;
  return four.x + four.y + four.z + four.w;
}

// Places past the last key repeat it.
INLINE void stage_keys(Sizes sizes, local Staged* staged, global const void* keys, int image,
                       int head, int first) {
  for (int index = get_local_id(0); index < STAGED * KEY_PIECES; index += QUERY_ITEMS) {
    const int key = index / KEY_PIECES, piece = index % KEY_PIECES;
    const uint offset = key_offset(sizes, image, head, min(first + key, KEYS - 1));
    const uint4 stored = piece_of(keys, offset, piece);
#if SUMS_IN_RUNS
    staged->keys[key][2 * piece] = as_uint4(floats_in_two(stored.lo));
    staged->keys[key][2 * piece + 1] = as_uint4(floats_in_two(stored.hi));
#else
    staged->keys[key][piece] = stored ^ EACH_BYTE(INTEGER ? 128 : 0);
#endif
    if (!INTEGER || piece > 0) continue;
    int sum = 0;
    FOR(each, KEY_PIECES) sum += sum_of_bytes(piece_of(keys, offset, each), false);
    staged->key_sums[key] = sum - DEPTH * (int)KEY_MAP.zero_point;
  }
}

INLINE void stage_values(Sizes sizes, local Staged* staged, global const void* values, int image,
                         int head, int first) {
  for (int index = get_local_id(0); index < STAGED * VALUE_PIECES; index += QUERY_ITEMS) {
    const int key = index / VALUE_PIECES, piece = index % VALUE_PIECES;
    const uint4 stored =
        piece_of(values, value_offset(sizes, image, head, min(first + key, KEYS - 1)), piece);
#if INTEGER
    uint words[4];
    spread(words, stored);
    FOR(word, 4) {
      staged->values[key][4 * piece + word] =
          as_uint4(DEQUANTISE(SECOND, convert_float4(as_uchar4(words[word]))));
    }
#else
    staged->values[key][piece] = stored;
    const ushort bits_of_4096 = 0x6c00;
    if (any((as_ushort8(stored) & (ushort)0x7fff) >= bits_of_4096)) staged->last_large = first;
#endif
  }
}

// `query_sum` is that of the query's bytes, as the unit reads them.
INLINE void multiply_keys(Sizes sizes, float scores[BLOCK], int query_sum,
                          local const Staged* staged, int block) {
#if SUMS_IN_RUNS
  FOR(key, BLOCK) scores[key] = 0;
#pragma unroll 1
  for (int piece = 0; piece < KEY_PIECES; ++piece) {
    const uint4 query = staged->queries[piece][get_local_id(0)];
    FOR(part, 2) {
      const float4 own = floats_in_two(part == 0 ? query.lo : query.hi);
      FOR(key, BLOCK) {
        const float4 other = as_float4(staged->keys[block + key][2 * piece + part]);
        scores[key] = fast_fma(own.y, other.y, fast_fma(own.x, other.x, scores[key]));
        scores[key] = fast_fma(own.w, other.w, fast_fma(own.z, other.z, scores[key]));
      }
    }
  }
#else
  Fragment sums[BLOCK];
  FOR(key, BLOCK) {
    sums[key] = INTEGER ? -QUERY_ZERO * staged->key_sums[block + key] - KEY_ZERO * query_sum : 0;
  }
#pragma unroll 1
  for (int piece = 0; piece < KEY_PIECES; ++piece) {
    uint query[4], other[4];
    spread(query, staged->queries[piece][get_local_id(0)]);
    FOR(key, BLOCK) {
      spread(other, staged->keys[block + key][piece]);
      FOR(word, 4) sums[key] = multiply_fragments(other + word, query + word, sums[key]);
    }
  }
  FOR(key, BLOCK) scores[key] = sums[key];
#endif
}

INLINE void add_values(float4* results, float fade, const float weights[BLOCK],
                       local const Staged* staged, int block, bool has_large) {
#if INTEGER
  FOR(four, VALUE_DEPTH / 4) {
    results[four] *= fade;
    FOR(key, BLOCK) {
      results[four] = fast_fma((float4)weights[key], as_float4(staged->values[block + key][four]),
                               results[four]);
    }
  }
#else
  // Only where it must, since small values would then lose digits.
  const float shrinking = has_large ? 2 * BLOCK : 1;
  uint pairs[BLOCK];
  FOR(key, BLOCK) vstorea_half2((float2)(weights[key] * (1 / shrinking)), 0, (half*)&pairs[key]);
  FOR(piece, VALUE_PIECES) {
    uint runs[4] = {0, 0, 0, 0};
    FOR(key, BLOCK) {
      uint words[4];
      spread(words, staged->values[block + key][piece]);
      FOR(word, 4) runs[word] = multiply_pairs(pairs[key], words[word], runs[word]);
    }
    FOR(part, 2) {
      const float4 run = floats_in_two((uint2)(runs[2 * part], runs[2 * part + 1]));
      results[2 * piece + part] =
          fast_fma(run, (float4)shrinking, results[2 * piece + part] * fade);
    }
  }
#endif
}

kernel WORK_GROUP(QUERY_ITEMS) void packed_attention(LAYER_PARAMETERS, global const float* bias) {
  local Staged staged;
  const Sizes sizes = table.at;
  const int group = get_group_id(0);
  const int image = group / QUERY_TILES / HEADS, head = group / QUERY_TILES % HEADS;
  const int wanted = group % QUERY_TILES * QUERY_ITEMS + get_local_id(0);
  const int own = min(wanted, QUERIES - 1);

  int query_sum = 0;
  FOR(piece, KEY_PIECES) {
    const uint4 stored =
        piece_of(input, query_offset(sizes, image, head, own), piece) ^ EACH_BYTE(VALUE_FLIP);
    staged.queries[piece][get_local_id(0)] = stored;
    if (INTEGER) query_sum += sum_of_bytes(stored, VALUE_FLIP != 0);
  }
  float4 results[VALUE_DEPTH / 4];
  FOR(four, VALUE_DEPTH / 4) results[four] = 0;
  if (get_local_id(0) == 0) staged.last_large = -1;

  float largest = -FLT_MAX, total = 0;
  for (int first = 0; first < KEYS; first += STAGED) {
    barrier(CLK_LOCAL_MEM_FENCE);
    stage_keys(sizes, &staged, operand_1, image, head, first);
    stage_values(sizes, &staged, operand_2, image, head, first);
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
    for (int block = 0; block < min(STAGED, KEYS - first); block += BLOCK) {
      float scores[BLOCK];
      multiply_keys(sizes, scores, query_sum, &staged, block);
      const float before = largest;
      FOR(each, BLOCK) {
        const int key = first + block + each;
        const float start = BIASED ? bias[(head * QUERIES + own) * KEYS + min(key, KEYS - 1)] : 0;
        const float scale = INTEGER ? SCALE * INPUT.scale * KEY_MAP.scale : SCALE;
        scores[each] = key < KEYS ? fast_fma(scores[each], scale, start) : -INFINITY;
        largest = fmax(largest, scores[each]);
      }
      const float fade = exp(before - largest);
      total *= fade;
      FOR(each, BLOCK) total += scores[each] = exp(scores[each] - largest);
      add_values(results, fade, scores, &staged, block, staged.last_large == first);
    }
  }

  if (wanted >= QUERIES) return;
  const uint offset = result_offset(sizes, image, head, own);
  const Overflow overflow = {first_overflow, layer_number};
  if (is_cleared(total)) {
    for (int at = 0; at < VALUE_DEPTH; at += 4) {
      float four[4];
      FOR(each, 4) four[each] = cleared_result(sizes, operand_2, image, head, at + each);
      store(OUTPUT.element, OUTPUT_DATA, offset + at,
            QUANTISE(OUTPUT, clamp_to(vload4(0, four), LOW, HIGH)), overflow);
    }
    return;
  }
  FOR(four, VALUE_DEPTH / 4) {
    store(OUTPUT.element, OUTPUT_DATA, offset + 4 * four,
          QUANTISE(OUTPUT, clamp_to(results[four] / total, LOW, HIGH)), overflow);
  }
}
