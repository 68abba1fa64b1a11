// An activation, a scale or arithmetic that no convolution took in, on a CPU.
//
// APPLY_LIST  sets a vector from the layer's inputs
#include "layers/cpu_layer.h"

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  FOR_OWN_CELLS(job, cell) {
    FOR_OWN_CHANNELS(job, channel) {
      Floats x = 0;
      APPLY_LIST(x, buffers, cell, channel)
      store_real(sizes, buffers, cell, channel, x);
    }
  }
}
