// Each channel looks for its own number among running counts, by halving.
#include "indexing/values.h"

INLINE float result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  int low = 0, high = INPUT.channels - 1;
  if (integer_at(INPUT, buffers.tensors[0], cell, high) <= channel) return 0;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (integer_at(INPUT, buffers.tensors[0], cell, middle) > channel) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return as_float(low);
}
