// One convolution of a block of held_rows.h, whose functions get ROLE in their names. The host
// includes this once for each.
//
// HELD_INPUT        the input of its epilogue that the caller holds a piece of; or 0
// PARAMETER_PIECES  of its parameters, which are staged
#include "conv/nvidia/held_rows.h"

#undef OPERAND_AT
#define OPERAND_AT(buffers, index, tensor, cell, channel) \
  (index == HELD_INPUT ? operand : broadcast_at(tensor, (buffers).tensors[index], cell, channel))

typedef uint4 JOIN(ROLE, _Parameters)[PARAMETER_PIECES];

INLINE Convolution JOIN(ROLE, _layer)(Sizes sizes) { return LAYER; }

INLINE void JOIN(ROLE, _load)(Sizes sizes, PieceParameters parameters, Buffers buffers,
                              int first_channel) {
  const int channel = IS_SPARE(first_channel) ? 0 : first_channel;
  UNROLL for (int four = 0; four < PIECE_CHANNELS / 4; ++four) parameters[four] =
      load_parameters(LAYER, buffers.parameters, channel + 4 * four);
}

// A finished piece of one of the work-item's rows, from the sums of its chunk. Past the layer's
// last channel it is only finite.
INLINE uint4 JOIN(ROLE, _piece)(Sizes sizes, Buffers buffers, PieceParameters parameters,
                                const Sum* sums, int side, Cell cell, int first_channel, uint4 held,
                                Peak* peak) {
  const uint held_words[4] = {held.x, held.y, held.z, held.w};
  const bool is_spare = IS_SPARE(first_channel);
  uint words[4];
  UNROLL for (int four = 0; four < PIECE_CHANNELS / 4; ++four) {
    const int channel = (is_spare ? 0 : first_channel) + 4 * four;
    const Sum* own = sums + 8 * four + 2 * side;
    const Floats operand = unpacked_quad(ELEMENT, held_words + four * VALUE_BYTES);
    Floats values = add_bias(parameters[four], (Sums)(own[0], own[1], own[4], own[5]));
    EPILOGUE(values, buffers, cell, channel)
    const uint4 packed = packed_quad(LAYER, is_spare ? (Floats)0 : values, peak);
    words[four * VALUE_BYTES] = packed.x;
    if (!INTEGER) words[2 * four + 1] = packed.y;
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}
