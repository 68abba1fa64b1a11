// Softmax and argmax over each image's logits, into the record that the host reads back: its class,
// its confidence and its logits, all as floats.
// Its class is the lowest of those that tie, or -1 if a logit is not finite. With SIGMOID the
// confidence is that class's own sigmoid.
//
// SHARERS neighbouring work-items, a power of two, own an image, and each takes every SHARERS-th
// class. They combine their findings in a fixed order, so every run gives the same bits.
#include "base/tensor.h"

#define PIXELS (INPUT.height * INPUT.width)
#define CLASSES (INPUT.channels * PIXELS)

typedef struct {
  float logit;
  int label;
} Best;

// A label of -1 wins every tie, so a logit that is not finite counts as infinite with that label.
INLINE Best better_of(Best one, Best other) {
  const bool other_wins =
      other.logit > one.logit || (other.logit == one.logit && other.label < one.label);
  return other_wins ? other : one;
}

INLINE global float* record_of(global float* results, uint image) {
  return results + image * (2 + CLASSES);
}

INLINE Best copy_logits(global const void* input, uint image, int sharer, global float* record) {
  Best best = {-INFINITY, 0};
  for (int label = sharer; label < CLASSES; label += SHARERS) {
    const Cell cell = cell_at(INPUT, image * PIXELS + label % PIXELS, 1);
    const float logit = load_one(INPUT.element, input, offset_of(INPUT, cell, label / PIXELS));
    record[2 + label] = logit;
    const Best candidate = {isfinite(logit) ? logit : INFINITY, isfinite(logit) ? label : -1};
    best = better_of(best, candidate);
  }
  return best;
}

INLINE float sum_powers(global const float* record, int sharer, Best best) {
  float total = 0;
  for (int label = sharer; label < CLASSES; label += SHARERS)
    total += exp(record[2 + label] - best.logit);
  return total;
}

INLINE void conclude(global float* record, Best best, float total) {
  record[0] = best.label;
  record[1] = 1 / (SIGMOID ? 1 + exp(-best.logit) : total);
}

kernel WORK_GROUP(GROUP_SIZE) void classify(global const void* input, global float* results,
                                            int images) {
#if SHARERS == 1
  FOR_OWN_INDICES(image, images) {
    global float* record = record_of(results, image);
    const Best best = copy_logits(input, image, 0, record);
    conclude(record, best, sum_powers(record, 0, best));
  }
#else
  local Best bests[GROUP_SIZE];
  local float totals[GROUP_SIZE];
  const int item = get_local_id(0);
  const int sharer = item % SHARERS;
  const uint image = get_global_id(0) / SHARERS;
  const bool present = image < (uint)images;
  global float* record = record_of(results, present ? image : 0);

  Best best = {0, 0};
  if (present) best = copy_logits(input, image, sharer, record);
  bests[item] = best;
  UNROLL for (int reach = SHARERS / 2; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (sharer < reach) bests[item] = better_of(bests[item], bests[item + reach]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  best = bests[item - sharer];

  totals[item] = present ? sum_powers(record, sharer, best) : 0;
  UNROLL for (int reach = SHARERS / 2; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (sharer < reach) totals[item] += totals[item + reach];
  }
  if (present && sharer == 0) conclude(record, best, totals[item]);
#endif
}
