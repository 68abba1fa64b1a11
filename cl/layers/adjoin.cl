// SECOND below INPUT, or to its right.
#include "layers/simple_layer.h"

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  global const void *input = buffers.tensors[0], *second = buffers.tensors[1];
  if (contains(INPUT, cell.y, cell.x)) return real_at(INPUT, input, cell, channel);
  const Cell own = {cell.image, cell.y - (OUTPUT.height - SECOND.height),
                    cell.x - (OUTPUT.width - SECOND.width)};
  return real_at(SECOND, second, own, channel);
}
