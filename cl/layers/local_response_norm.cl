// AlexNet's norm (Krizhevsky et al., 2012): x / (OFFSET + ALPHA * mean square) ^ BETA, where the
// mean is over SIZE channels around x.
#include "layers/simple_layer.h"

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  global const void* input = buffers.tensors[0];
  float squares[VECTOR_WIDTH];
  for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    const int last = min(channel + lane + SIZE / 2, INPUT.channels - 1);
    squares[lane] = 0;
    for (int other = max(channel + lane - (SIZE - 1) / 2, 0); other <= last; ++other) {
      const float x = one_real_at(INPUT, input, cell, other);
      squares[lane] += x * x;
    }
  }
  return real_at(INPUT, input, cell, channel) *
         power(OFFSET + ALPHA / SIZE * WIDE(vload)(0, squares), -BETA);
}
