// Softmax, or its logarithm, over the channels of each cell. Here one index is a whole cell.
#include "layers/simple_layer.h"

kernel WORK_GROUP(GROUP_SIZE) void channel_softmax(LAYER_PARAMETERS) {
  FOR_OWN_INDICES(index, cell_count(OUTPUT, images, 1)) {
    const Cell cell = cell_at(OUTPUT, index, 1);
    float largest = -INFINITY;
    for (int channel = 0; channel < INPUT.channels; ++channel) {
      largest = fmax(largest, one_real_at(INPUT, input, cell, channel));
    }
    float total = 0;
    for (int channel = 0; channel < INPUT.channels; ++channel) {
      total += exp(one_real_at(INPUT, input, cell, channel) - largest);
    }
    for (int channel = 0; channel < OUTPUT.stored_channels; channel += VECTOR_WIDTH) {
      const Floats shifted = real_at(INPUT, input, cell, channel) - largest;
      put_real(OUTPUT_DATA, cell, channel, LOGARITHM ? shifted - log(total) : exp(shifted) / total,
               (Overflow){first_overflow, layer_number});
    }
  }
}
