// Copies a tensor of any layout, bit for bit, into a planar or channels-last one without padding.
// One index is one output cell.
#include "base/tensor.h"

kernel WORK_GROUP(GROUP_SIZE) void unpack(global const BITS* restrict input,
                                          global BITS* restrict output, int images) {
  FOR_OWN_INDICES(index, cell_count(OUTPUT, images, 1)) {
    const Cell cell = cell_at(OUTPUT, index, 1);
#pragma unroll 8
    for (int channel = 0; channel < OUTPUT.channels; ++channel) {
      output[offset_of(OUTPUT, cell, channel)] = input[offset_of(INPUT, cell, channel)];
    }
  }
}
