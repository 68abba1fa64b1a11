// One convolution of a block, under the number MEMBER. The host includes this once for each.
// Mirrors ops/conv/block.hpp, which also defines BUFFERS_0 and so on.
#include "conv/convolution.h"

INLINE Convolution JOIN(layer_, MEMBER)(Sizes sizes) { return LAYER; }

// Its bias and its epilogue, but not its clamp.
INLINE Floats JOIN(result_of_, MEMBER)(Sizes sizes, Buffers buffers, ChannelParameters parameters,
                                       Cell cell, int channel, Sums sums) {
  Floats values = add_bias(parameters, sums);
  EPILOGUE(values, buffers, cell, channel)
  return values;
}
