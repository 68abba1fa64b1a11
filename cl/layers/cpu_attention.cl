// Attention on a CPU, as two matrix products in register tiles. The units are queries, counted as
// [image][head][query]. A head's keys and values are first copied out as panels of floats; then
// ROWS queries at a time meet them all, and their scores stay in the cache.
//
//   keys    [panel of keys][depth][PANEL_WIDTH]
//   values  [panel of channels][key][PANEL_WIDTH]
//
// The weights are where each token starts within an image: [query] for the queries, [key] for the
// keys and the values, and [query] for the results, head after head. The parameters are the bias.
// attention.h names the sizes.
#include "layers/cpu_layer.h"

#define KEY_ROOM ROUND_UP(KEYS, PANEL_WIDTH)

typedef Floats TileSums[ROWS][VECTORS];

typedef struct {
  int image, number;
  global const uint *queries, *keys, *values, *results;
} Head;

typedef struct {
  global float *keys, *values, *queries, *scores;
} Copies;

INLINE Bytes token_at(Tensor tensor, global const void* data, int image, uint start) {
  return pixel_at(tensor, data, (Cell){image}) + (size_t)start * element_size(tensor.element);
}

INLINE Head head_at(Sizes sizes, const Job* job, int index) {
  Head head = {index / HEADS, index % HEADS};
  head.queries = (global const uint*)job->weights + head.number * 2 * (QUERIES + KEYS);
  head.keys = head.queries + QUERIES;
  head.values = head.keys + KEYS;
  head.results = head.values + KEYS;
  return head;
}

INLINE void fetch_token(Tensor tensor, global const void* data, int image, uint start, int depth) {
  Bytes token = token_at(tensor, data, image, start);
  NO_UNROLL for (int byte = 0; byte < depth * element_size(tensor.element); byte += CACHE_LINE) {
    FETCH_LATER(token + byte);
  }
}

// Tokens are too short, and too far apart, for the processor to see what comes next.
INLINE void fetch_tokens(Sizes sizes, Buffers buffers, Head head, int query) {
  const int key = min(query, KEYS - 1);
  fetch_token(INPUT, buffers.tensors[0], head.image, head.queries[query], DEPTH);
  fetch_token(KEY_MAP, buffers.tensors[1], head.image, head.keys[key], DEPTH);
  fetch_token(SECOND, buffers.tensors[2], head.image, head.values[key], VALUE_DEPTH);
  fetch_token(OUTPUT, buffers.output, head.image, head.results[query], VALUE_DEPTH);
}

// Spare keys repeat the last, so that no product reads stale memory.
INLINE void copy_head(Sizes sizes, Buffers buffers, Head head, Copies copies) {
  for (int key = 0; key < KEY_ROOM; ++key) {
    Bytes token = token_at(KEY_MAP, buffers.tensors[1], head.image, head.keys[min(key, KEYS - 1)]);
    global float* column =
        copies.keys + key / PANEL_WIDTH * PANEL_WIDTH * DEPTH + key % PANEL_WIDTH;
    for (int at = 0; at < DEPTH; at += VECTOR_WIDTH) {
      const Floats values = real_in(KEY_MAP, token, at);
      UNROLL for (int lane = 0; lane < VECTOR_WIDTH; ++lane, column += PANEL_WIDTH) {
        *column = ((const float*)&values)[lane];
      }
    }
  }
  for (int key = 0; key < KEYS; ++key) {
    Bytes token = token_at(SECOND, buffers.tensors[2], head.image, head.values[key]);
    for (int at = 0; at < ROUND_UP(VALUE_DEPTH, PANEL_WIDTH); at += VECTOR_WIDTH) {
      const int place = (at / PANEL_WIDTH * KEYS + key) * PANEL_WIDTH + at % PANEL_WIDTH;
      *(global Floats*)(copies.values + place) =
          real_in(SECOND, token, min(at, VALUE_DEPTH - VECTOR_WIDTH));
    }
  }
}

INLINE void multiply(TileSums sums, global const float* rows, size_t row_length,
                     global const float* panel, size_t depth) {
  FOR_TILE(row, vector) sums[row][vector] = 0;
  NO_UNROLL for (size_t at = 0; at < depth; ++at, panel += PANEL_WIDTH) {
    FOR_TILE(row, vector) {
      sums[row][vector] = fast_fma((Floats)rows[row * row_length + at],
                                   ((global const Floats*)panel)[vector], sums[row][vector]);
    }
  }
}

// Replaces a row of scores by their exponentials, and returns the sum of those.
INLINE float exponentiate(Sizes sizes, global float* scores, global const float* bias) {
  Floats largest = -FLT_MAX, total = 0;
  for (int key = 0; key < KEYS; key += VECTOR_WIDTH) {
    Floats score = load(F32, scores, key);
    if (BIASED) score += WIDE(vload)(0, bias + key);
    score = key + lane_numbers() < KEYS ? score : (Floats)-INFINITY;
    *(global Floats*)(scores + key) = score;
    largest = LARGER(largest, score);
  }
  const float top = across_lanes(LARGEST, largest);
  for (int key = 0; key < KEYS; key += VECTOR_WIDTH) {
    total += *(global Floats*)(scores + key) =
        power_of_two((load(F32, scores, key) - top) * M_LOG2E_F);
  }
  const float sum = across_lanes(ADD, total);
  if (!CLEARS_NAN || sum > 0) return sum;
  for (int key = 0; key < KEYS; key += VECTOR_WIDTH) *(global Floats*)(scores + key) = 0;
  return 1;
}

// A ragged tile repeats its last query.
INLINE void attend(Sizes sizes, Buffers buffers, Head head, Head next, Copies copies, int first,
                   int count) {
  NO_UNROLL for (int row = 0; row < ROWS; ++row) {
    const uint start = head.queries[first + min(row, count - 1)];
    Bytes token = token_at(INPUT, buffers.tensors[0], head.image, start);
    for (int at = 0; at < DEPTH; at += VECTOR_WIDTH)
      *(global Floats*)(copies.queries + row * DEPTH + at) = SCALE * real_in(INPUT, token, at);
  }

  TileSums sums;
  for (int key = 0; key < KEYS; key += PANEL_WIDTH) {
    multiply(sums, copies.queries, DEPTH, copies.keys + key * DEPTH, DEPTH);
    FOR_TILE(row, vector) {
      ((global Floats*)(copies.scores + row * KEY_ROOM + key))[vector] = sums[row][vector];
    }
  }

  float factors[ROWS];
  NO_UNROLL for (int row = 0; row < count; ++row) {
    fetch_tokens(sizes, buffers, next, first + row);
    const size_t query = head.number * QUERIES + first + row;
    factors[row] =
        1 / exponentiate(sizes, copies.scores + row * KEY_ROOM, buffers.parameters + query * KEYS);
  }

  for (int channel = 0; channel < VALUE_DEPTH; channel += PANEL_WIDTH) {
    multiply(sums, copies.scores, KEY_ROOM, copies.values + channel * KEYS, KEYS);
    FOR_TILE(row, vector) {
      const int at = channel + vector * VECTOR_WIDTH;
      if (row >= count || at >= VALUE_DEPTH) continue;
      const Floats real = clamp_to(sums[row][vector] * factors[row], LOW, HIGH);
      store(OUTPUT.element, buffers.output,
            offset_of(OUTPUT, (Cell){head.image}, head.results[first + row] + at),
            QUANTISE(OUTPUT, real), buffers.overflow);
    }
  }
}

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  Copies copies = {(global float*)job->scratch};
  copies.values = copies.keys + KEY_ROOM * DEPTH;
  copies.queries = copies.values + KEYS * ROUND_UP(VALUE_DEPTH, PANEL_WIDTH);
  copies.scores = copies.queries + ROWS * DEPTH;
  for (int unit = job->first; unit < job->end;) {
    const Head head = head_at(sizes, job, unit / QUERIES);
    const Head next = head_at(sizes, job, min(unit + QUERIES, job->end - 1) / QUERIES);
    copy_head(sizes, buffers, head, copies);

    const int first = unit % QUERIES, end = min(first + job->end - unit, QUERIES);
    for (int query = first; query < end; query += ROWS)
      attend(sizes, buffers, head, next, copies, query, min(ROWS, end - query));
    unit += end - first;
  }
}
