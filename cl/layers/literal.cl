// Gives every image the same values: its parameters, which lie as one image of VALUES.
#include "layers/simple_layer.h"

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  return real_at(VALUES, buffers.parameters, (Cell){0, cell.y, cell.x}, channel);
}
