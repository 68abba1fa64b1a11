// Fused multiply-adds and nothing else. A work-item runs CHAINS of them that do not wait for one
// another, for `rounds` rounds.
#include "base/common.h"

kernel WORK_GROUP(GROUP_SIZE) void multiply_add(global Floats* totals, float factor, int rounds) {
  Floats sums[CHAINS];
  UNROLL for (int chain = 0; chain < CHAINS; ++chain) sums[chain] = get_global_id(0) + chain;
#pragma unroll 8
  for (int round_number = 0; round_number < rounds; ++round_number) {
    UNROLL for (int chain = 0; chain < CHAINS; ++chain) {
      sums[chain] = fast_fma(sums[chain], (Floats)factor, (Floats)factor);
    }
  }
  UNROLL for (int chain = 1; chain < CHAINS; ++chain) sums[0] += sums[chain];
  totals[get_global_id(0)] = sums[0];
}
