// Takes each value from the place that indices give.
//
// FROM_TABLE  the data is the parameters, and not INPUT_1
#include "indexing/places.h"

INLINE float result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  if (channel >= OUTPUT.channels) return 0;
  const int place = place_at(sizes, buffers.tensors[0], cell.image, index_of(OUTPUT, cell, channel),
                             buffers.overflow);
  if (place < 0) return 0;
  if (FROM_TABLE) return buffers.parameters[place];
  const uint offset = offset_of_index(INPUT_1, cell.image, place);
  return DEQUANTISE(INPUT_1, load_one(INPUT_1.element, buffers.tensors[1], offset));
}
