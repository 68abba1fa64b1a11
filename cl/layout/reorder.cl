// Copies a tensor into another layout and element type; unused channels become zero. Images enter
// the network this way, and bytes are normalised through a table of [channel][byte].
// One index is a piece of one output cell, or all of a smaller cell.
#include "base/tensor.h"

INLINE float read_real(Sizes sizes, global const void* input, global const float* normalised,
                       Cell cell, int channel) {
  if (channel >= INPUT.channels) return 0;
  const uint offset = offset_of(INPUT, cell, REVERSED ? INPUT.channels - 1 - channel : channel);
  if (NORMALISE) return normalised[channel * 256 + ((global const uchar*)input)[offset]];
  return converted_one(INPUT.element, OUTPUT.element,
                       DEQUANTISE(INPUT, load_one(INPUT.element, input, offset)));
}

INLINE void copy_piece(Sizes sizes, global const void* input, global void* output,
                       global const float* normalised, Cell cell, int channel, Overflow overflow) {
  float real[VECTOR_WIDTH];
  UNROLL for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
    real[lane] = read_real(sizes, input, normalised, cell, channel + lane);
  }
  store(OUTPUT.element, output, offset_of(OUTPUT, cell, channel),
        QUANTISE(OUTPUT, WIDE(vload)(0, real)), overflow);
}

kernel WORK_GROUP(GROUP_SIZE) void reorder(global const void* input, global void* output,
                                           global const float* normalised,
                                           global int* first_overflow, int layer_number, int images,
                                           SizeTable table) {
  const Sizes sizes = table.at;
  const int pieces = OUTPUT.stored_channels / VECTOR_WIDTH;
  const Overflow overflow = {first_overflow, layer_number};
  FOR_OWN_INDICES(index, cell_count(OUTPUT, images, IMAGE_GROUP) * pieces) {
    const Cell cell = cell_at(OUTPUT, index / pieces, IMAGE_GROUP);
    if (cell.image >= images) continue;
    copy_piece(sizes, input, output, normalised, cell, index % pieces * VECTOR_WIDTH, overflow);
    // A CPU's run goes on to the end of a picture's row without those divisions.
    if (!ON_CPU || pieces * IMAGE_GROUP > 1) continue;
    const int more = min(end_of_run - 1 - index, (uint)(OUTPUT.width - 1 - cell.x));
    for (int pixel = 1; pixel <= more; ++pixel) {
      copy_piece(sizes, input, output, normalised, (Cell){cell.image, cell.y, cell.x + pixel}, 0,
                 overflow);
    }
    index += more;
  }
}
