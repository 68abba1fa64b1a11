// What the attention kernels share. Mirrors ops/layers/attention.cpp.
//
// INPUT, KEY_MAP, SECOND  the channels-last tensors that hold the queries, the keys and the values
// HEADS, QUERIES, KEYS    heads in an image, and tokens in a head
// DEPTH, VALUE_DEPTH      the neighbouring channels of a query or key, and of a value or result
// QUERY_START(step), ...  where token number `step`, counted as [head][token], starts
// SCALE, BIASED           a score is SCALE * query . key, plus bias[head][query][key] if BIASED
#include "layers/simple_layer.h"

INLINE uint query_offset(int image, int head, int query) {
  return offset_of_index(INPUT, image, QUERY_START(head * QUERIES + query));
}

INLINE uint key_offset(int image, int head, int key) {
  return offset_of_index(KEY_MAP, image, KEY_START(head * KEYS + key));
}

INLINE uint value_offset(int image, int head, int key) {
  return offset_of_index(SECOND, image, VALUE_START(head * KEYS + key));
}

INLINE uint result_offset(int image, int head, int query) {
  return offset_of_index(OUTPUT, image, RESULT_START(head * QUERIES + query));
}
