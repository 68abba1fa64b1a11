// A warpgroup's sums for a tile of gemm_tile.h, from zero up to their epilogue.
//
// RUN            adjacent channels that a work-item holds and stores
// UNROLL_SPLITS  UNROLL, if their number is a constant
// NORMED         a layer norm is folded into the weights, and the sums still lack its mean and its
//                deviation. The second array of the parameters has each output's sum of weights.
//                CENTRED, EPSILON and NORM_FACTOR are the norm's, and ELEMENT is its input's
#include "conv/nvidia/fragments.h"
#include "conv/nvidia/gemm_tile.h"
#include "conv/nvidia/hopper.h"

#define TILE_WARPS (ROWS == 64 ? 4 : 8)
#define BLOCKS (ROWS / (16 * TILE_WARPS))
#define FOR_SUMS(block, index)                        \
  UNROLL for (int block = 0; block < BLOCKS; ++block) \
      UNROLL for (int index = 0; index < COLUMNS / 2; ++index)

typedef Sum TileSums[BLOCKS][COLUMNS / 2];

// A work-item's shares of the sum and of the sum of squares of each of its rows.
typedef float2 Moments[BLOCKS][2];

INLINE void clear_sums(TileSums sums, Moments moments) {
  FOR_SUMS(block, index) {
    sums[block][index] = 0;
    PIN(sums[block][index]);
    if (index < 2) moments[block][index] = 0;
  }
}

// Takes in a stage of the warpgroup's `rows`, while the tensor cores multiply it. The order of a
// row's pieces does not matter, and those past its end are zero.
INLINE void add_moments(Moments moments, local const uchar* rows) {
  const uint row = get_local_id(0) / WARP % 4 * 16 + lane_id() / 4;
  UNROLL for (int eight = 0; eight < 2 * BLOCKS; ++eight) {
    local const uint4* own =
        (local const uint4*)(rows + (eight / 2 * 64 + eight % 2 * 8 + row) * CHUNK_BYTES);
    UNROLL for (uint first = 0; first < CHUNK_BYTES / 16; first += 4) {
      // Neighbouring rows take different halves, and so different banks.
      const uint piece = (CHUNK_BYTES == 128 ? first ^ row % 2 * 4 : first) + lane_id() % 4;
      const uint4 words = piece < CHUNK_BYTES / 16 ? own[piece] : (uint4)0;
      const Floats low = unpack_quad(ELEMENT, words.lo), high = unpack_quad(ELEMENT, words.hi);
      const Floats totals = low + high;
      const float2 squares =
          low.lo * low.lo + low.hi * low.hi + high.lo * high.lo + high.hi * high.hi;
      moments[eight / 2][eight % 2] +=
          (float2)((totals.x + totals.y) + (totals.z + totals.w), squares.x + squares.y);
    }
  }
}

INLINE void normalise(Sizes sizes, TileSums sums, Moments moments,
                      PARAMETER_SPACE const float* parameters, Tile tile) {
#if NORMED
  const int stored = LAYER.output.stored_channels;
  float means[BLOCKS][2], factors[BLOCKS][2];
  UNROLL for (int eight = 0; eight < 2 * BLOCKS; ++eight) {
    float2 own = moments[eight / 2][eight % 2] * (1.0f / LAYER.input.channels);
    UNROLL for (int mask = 1; mask < 4; mask *= 2) own +=
        (float2)(swap_across_lanes(own.x, mask), swap_across_lanes(own.y, mask));
    const float mean = CENTRED ? own.x : 0, variance = own.y - mean * mean;
    means[eight / 2][eight % 2] = mean;
    // Less than this is the sums' own rounding, which must not be magnified.
    factors[eight / 2][eight % 2] = NORM_FACTOR(LARGER(variance, 0x1p-18f * mean * mean) + EPSILON);
  }
  UNROLL for (int four = 0; four < COLUMNS / 16; ++four) {
    const int channel = tile.column_tile * COLUMNS + 4 * four / RUN * 4 * RUN +
                        lane_id() % 4 * RUN + 4 * four % RUN;
    const Floats totals =
        *(PARAMETER_SPACE const Floats*)(parameters + stored + min(channel, stored - 4));
    const float each[4] = {totals.x, totals.y, totals.z, totals.w};
    UNROLL for (int block = 0; block < BLOCKS; ++block) {
      UNROLL for (int at = 0; at < 8; ++at) {
        float* sum = &sums[block][8 * four + at];
        *sum = fma(-means[block][at / 2 % 2], each[at / 4 * 2 + at % 2], *sum) *
               factors[block][at / 2 % 2];
      }
    }
  }
#endif
}

// Every split stores its sums. The warp that does so last adds them up, always in the same order,
// and returns true.
INLINE bool add_up_splits(Sizes sizes, TileSums sums, global uint* arrivals,
                          global Sums* partial_sums, Tile tile, int warp) {
  const uint own = tile.number * TILE_WARPS + warp;
  const uint quads = BLOCKS * COLUMNS / 8;
  global Sums* partial = partial_sums + own * SPLITS * quads * WARP + lane_id();
  Sum* flat = (Sum*)sums;
  UNROLL for (int four = 0; four < quads; ++four) {
    partial[(tile.split * quads + four) * WARP] =
        (Sums)(flat[4 * four], flat[4 * four + 1], flat[4 * four + 2], flat[4 * four + 3]);
  }
  sync_warp();
  if (from_first_lane(lane_id() == 0 ? count_arrival(&arrivals[own], SPLITS) : 0) < SPLITS - 1)
    return false;
  sync_warp();
  FOR_SUMS(block, index) sums[block][index] = 0;
  UNROLL_SPLITS for (int split = 0; split < SPLITS; ++split, partial += quads * WARP) {
    UNROLL for (int four = 0; four < quads; ++four) {
      const Sums part = partial[four * WARP];
      flat[4 * four] += part.x, flat[4 * four + 1] += part.y;
      flat[4 * four + 2] += part.z, flat[4 * four + 3] += part.w;
    }
  }
  return true;
}
