// Max or average pooling, channels-last. Padding takes no part in either.
// One index is a vector of channels of one output cell.
#include "window.h"

kernel WORK_GROUP(GROUP_SIZE) void pool(global const void* input, global void* output,
                                        global int* first_overflow, int layer_number, int images) {
  const int vectors = OUTPUT.stored_channels / VECTOR_WIDTH;
  FOR_OWN_INDICES(index, cell_count(OUTPUT, images, 1) * vectors) {
    const Cell cell = cell_at(OUTPUT, index / vectors, 1);
    const int channel = index % vectors * VECTOR_WIDTH;
    const Taps taps = taps_inside(WINDOW, INPUT, cell);

    Floats pooled = AVERAGE ? 0.0f : -INFINITY;
    for (int y = taps.top; y < taps.top + taps.height; ++y) {
      for (int x = taps.left; x < taps.left + taps.width; ++x) {
        const uint offset = offset_of(INPUT, under_tap(WINDOW, cell, y, x), channel);
        const Floats levels = load(INPUT.element, input, offset);
        pooled = AVERAGE ? pooled + levels : LARGER(levels, pooled);
      }
    }
    if (AVERAGE) pooled /= (float)(taps.height * taps.width);

    const Floats real = clamp_to(REAL_OF(INPUT, pooled), LOW, HIGH);
    store(OUTPUT.element, output, offset_of(OUTPUT, cell, channel), LEVEL_OF(OUTPUT, real),
          (Overflow){first_overflow, layer_number});
  }
}
