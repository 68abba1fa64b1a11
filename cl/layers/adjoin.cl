// SECOND below INPUT, or to its right.
#include "layers/simple_layer.h"

INLINE Floats adjoined_at(global const void* input, global const void* second, Cell cell,
                          int channel) {
  if (contains(INPUT, cell.y, cell.x)) return real_at(INPUT, input, cell, channel);
  const Cell own = {cell.image, cell.y - (OUTPUT.height - SECOND.height),
                    cell.x - (OUTPUT.width - SECOND.width)};
  return real_at(SECOND, second, own, channel);
}

kernel WORK_GROUP(GROUP_SIZE) void adjoin(LAYER_PARAMETERS) {
  STORE_OWN_VECTORS(adjoined_at(input, operand_1, cell, channel))
}
