// What the routines of layers other than convolution share. Each makes OUTPUT from INPUT, both
// channels-last, and clamps it from LOW to HIGH.
#include "conv/cpu/cpu.h"
#include "layers/lanes.h"

#define FOR_OWN_CELLS(job, cell)                \
  Cell cell = cell_at(OUTPUT, (job)->first, 1); \
  for (int left = (job)->end - (job)->first; left > 0; --left, cell = next_cell(OUTPUT, cell))

#define FOR_OWN_CHANNELS(job, channel) \
  for (int channel = (job)->first_channel; channel < (job)->end_channel; channel += VECTOR_WIDTH)

INLINE Floats real_in(Tensor tensor, Bytes pixel, int channel) {
  return DEQUANTISE(tensor, load(tensor.element, pixel, channel));
}

INLINE void store_real(Sizes sizes, Buffers buffers, Cell cell, int channel, Floats real) {
  real = without_padding(OUTPUT, channel, clamp_to(real, LOW, HIGH));
  store(OUTPUT.element, buffers.output, offset_of(OUTPUT, cell, channel), QUANTISE(OUTPUT, real),
        buffers.overflow);
}
