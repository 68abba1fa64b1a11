// What the attention kernels share. Mirrors ops/layers/attention.cpp.
//
// INPUT, KEY_MAP, SECOND  the channels-last tensors that hold the queries, the keys and the values
// HEADS, QUERIES, KEYS    heads in an image, and tokens in a head
// DEPTH, VALUE_DEPTH      the neighbouring channels of a query or key, and of a value or result
// QUERY_START(place), ...  where token number `place`, counted as [head][token], starts
// SCALE, BIASED           a score is SCALE * query . key, plus bias_at() if BIASED
// CONSTANT_BIAS           part of that is the kernel's `bias`, as [head][query][key]
// FOR_TERMS               applies a macro to each further input that is part of it: its number, its
//                         Tensor, its factor, the start of row `place` and the channel of key
//                         `place`
// CLEARS_NAN              weights that the softmax leaves as NaN count as 0
#include "layers/simple_layer.h"

INLINE uint query_offset(Sizes sizes, int image, int head, int query) {
  return offset_of_index(INPUT, image, QUERY_START(head * QUERIES + query));
}

INLINE uint key_offset(Sizes sizes, int image, int head, int key) {
  return offset_of_index(KEY_MAP, image, KEY_START(head * KEYS + key));
}

INLINE uint value_offset(Sizes sizes, int image, int head, int key) {
  return offset_of_index(SECOND, image, VALUE_START(head * KEYS + key));
}

INLINE uint result_offset(Sizes sizes, int image, int head, int query) {
  return offset_of_index(OUTPUT, image, RESULT_START(head * QUERIES + query));
}

// Of the token that starts at `offset`. Adding the two as numbers could wrap, so would stay in
// loops.
INLINE float real_of(Tensor tensor, global const void* data, uint offset, int at) {
  global const uchar* token =
      (global const uchar*)data + (size_t)offset * element_size(tensor.element);
  return DEQUANTISE(tensor, load_one(tensor.element, token, at));
}

// Where the parts of a query's bias lie.
typedef struct {
  global const float* constants;
  global const uchar* terms[2];
} BiasRow;

// In a kernel that has LAYER_PARAMETERS and `bias`.
#define ALL_BIASES ((BiasRow){bias, {TERM_OPERANDS}})

#define FIND_TERM(number, tensor, factor, start, channel) \
  row.terms[number] += (size_t)offset_of_index(tensor, image, start) * element_size(tensor.element);

INLINE BiasRow bias_row(Sizes sizes, BiasRow row, int image, int head, int query) {
  const uint place = head * QUERIES + query;
  if (CONSTANT_BIAS) row.constants += place * KEYS;
  FOR_TERMS(FIND_TERM)
  return row;
}

#define ADD_TERM(number, tensor, factor, start, channel) \
  sum += factor * real_of(tensor, row.terms[number], 0, channel);

INLINE float bias_at(Sizes sizes, BiasRow row, uint place) {
  float sum = CONSTANT_BIAS ? row.constants[place] : -0.0f;
  FOR_TERMS(ADD_TERM)
  return sum;
}

// Whether a query with this sum of exponentials has weights of 0.
INLINE bool is_cleared(float total) { return CLEARS_NAN && !(total > 0); }

// What such weights make of the values: 0, or NaN if one of those is not finite.
INLINE float cleared_result(Sizes sizes, global const void* values, int image, int head, int at) {
  float sum = 0;
  _Pragma("unroll 1") for (int key = 0; key < KEYS; ++key) {
    sum += 0 * real_of(SECOND, values, value_offset(sizes, image, head, key), at);
  }
  return sum;
}
