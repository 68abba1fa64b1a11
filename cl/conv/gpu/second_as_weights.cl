// Puts the second tensor of a product in the order of gpu_tiled.cl's weights. One index is a piece.
// `order` has the channel and the term of each element of a chunk. Bytes are made signed.
//
// SECOND  the tensor, whose rows are the matrices, and whose columns are the terms
#include "conv/gpu/gpu_tiled.cl"

#if INTEGER
typedef uchar Stored;
#else
typedef ushort Stored;
#endif

#define PIECE_ELEMENTS (16 / INPUT_BYTES)

kernel WORK_GROUP(GROUP_SIZE) void order_weights(global const Stored* restrict second,
                                                 global const uchar2* restrict order,
                                                 global uint4* restrict weights, int images,
                                                 SizeTable table) {
  const Sizes sizes = table.at;
  const uint chunks = DIVIDE_UP(PIXEL_BYTES, STAGE_BYTES) * DEPTH;
  FOR_OWN_INDICES(index, images * SECOND.height * CHANNEL_TILES * chunks * CHUNK_WEIGHTS) {
    const uint chunk = index / CHUNK_WEIGHTS, tile = chunk / chunks;
    uint words[4] = {0, 0, 0, 0};
    FOR(element, PIECE_ELEMENTS) {
      const uchar2 own = order[index % CHUNK_WEIGHTS * PIECE_ELEMENTS + element];
      const int channel = tile % CHANNEL_TILES * TILE_CHANNELS + own.x;
      const int term = chunk % chunks * CHUNK_PIECES * PIECE_ELEMENTS + own.y;
      uint stored = SECOND.zero_point;
      if (channel < SECOND.channels && term < SECOND.width)
        stored = second[offset_of(SECOND, (Cell){0, tile / CHANNEL_TILES, term}, channel)];
      words[element * INPUT_BYTES / 4] |= stored << element * INPUT_BYTES % 4 * 8;
    }
    weights[index] = (uint4)(words[0], words[1], words[2], words[3]) ^ EACH_BYTE(INTEGER ? 128 : 0);
  }
}
