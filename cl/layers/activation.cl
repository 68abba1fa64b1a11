// A function of each value.
#include "layers/simple_layer.h"

enum { IDENTITY, LEAKY_RELU, SIGMOID, TANH, HARD_SWISH, RECIPROCAL };

INLINE Floats activated(Floats x) {
  if (KIND == LEAKY_RELU) return x < 0 ? SLOPE * x : x;
  if (KIND == SIGMOID) return 1 / (1 + exp(-x));
  if (KIND == TANH) return tanh(x);
  if (KIND == HARD_SWISH) return x * clamp_to(x * (1.0f / 6) + 0.5f, 0, 1);
  return KIND == RECIPROCAL ? 1 / x : x;
}

kernel WORK_GROUP(GROUP_SIZE) void activation(SIMPLE_PARAMETERS) {
  STORE_OWN_VECTORS(activated(real_at(INPUT, input, cell, channel)))
}
