// An activation, a scale or arithmetic that no convolution took in: a list of one operation.
//
// APPLY_LIST  sets a vector from the layer's inputs
#include "layers/simple_layer.h"

INLINE Floats result_at(Sizes sizes, Buffers buffers, Cell cell, int channel) {
  Floats x = 0;
  APPLY_LIST(x, buffers, cell, channel)
  return x;
}
