// Layer norm on a CPU. The parameters are its weights, then its biases.
#include "layers/cpu_layer.h"

// The mean of (x - centre)^power over a pixel's channels.
INLINE float moment(Sizes sizes, Bytes pixel, float centre, int power) {
  Floats sums = 0;
  for (int channel = 0; channel < INPUT.channels; channel += VECTOR_WIDTH) {
    const Floats x = without_padding(INPUT, channel, real_in(INPUT, pixel, channel) - centre);
    sums += power == 2 ? x * x : x;
  }
  return across_lanes(ADD, sums) / INPUT.channels;
}

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  global const float* biases = buffers.parameters + OUTPUT.stored_channels;
  FOR_OWN_CELLS(job, cell) {
    Bytes pixel = pixel_at(INPUT, buffers.tensors[0], cell);
    const float mean = !CENTRED ? 0 : moment(sizes, pixel, 0, 1);
    const float factor = NORM_FACTOR(moment(sizes, pixel, mean, 2) + EPSILON);
    FOR_OWN_CHANNELS(job, channel) {
      store_real(sizes, buffers, cell, channel,
                 fast_fma((real_in(INPUT, pixel, channel) - mean) * factor,
                          load(F32, buffers.parameters, channel), load(F32, biases, channel)));
    }
  }
}
