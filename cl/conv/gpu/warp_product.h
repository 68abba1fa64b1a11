// A matrix product for warps of 32 work-items that need not wait for one another. A warp owns
// blocks of 16 rows by 32 columns. Member 4r + q holds columns 8q to 8q + 7 of rows r and r + 8.
// With TENSOR_CORES a step of the sum is one mma.sync over 16 channels.
// Otherwise it is 4 channels of plain arithmetic.
//
// Weights are [32 columns][step][STEP_VECTORS], in the order that gpu_inverted_residual.cpp gives
// them.
#if TENSOR_CORES
#include "conv/nvidia/fragments.h"
#else
#include "conv/convolution.h"
#define WARP 32
#endif

INLINE int warp_row(void) { return get_local_id(0) % WARP / 4; }
INLINE int warp_column(void) { return get_local_id(0) % 4 * 8; }

typedef Floats BlockSums[2][2];  // For each row, two quads.

#if TENSOR_CORES

#define STEP_CHANNELS 16
#define STEP_VECTORS (2 * WARP)
typedef uint2 Quad;  // Four channels, as the input stores them.
typedef uint4 StepWeights[2];

INLINE int step_quad(int step_number) { return 4 * step_number + get_local_id(0) % 4; }

INLINE Quad load_quad(int element, global const void* data, uint offset) {
  return *(global const Quad*)((global const ushort*)data + offset);
}

INLINE Floats floats_of(int element, Quad four) { return unpack_quad(element, four); }

INLINE Quad quad_of(Convolution layer, Floats values, uint* peak) {
  return packed_quad(layer, values, peak).lo;
}

INLINE void load_step(StepWeights weights, global const uint4* step_number) {
  weights[0] = step_number[lane_id()];
  weights[1] = step_number[WARP + lane_id()];
}

INLINE void multiply_step(BlockSums sums, const Quad rows[2], const StepWeights weights) {
  const uint4 left = (uint4)(rows[0].x, rows[1].x, rows[0].y, rows[1].y);
  UNROLL for (int four = 0; four < 2; ++four) {
    const Floats low =
        multiply_fragments(left, weights[four].lo, (Floats)(sums[0][four].lo, sums[1][four].lo));
    const Floats high =
        multiply_fragments(left, weights[four].hi, (Floats)(sums[0][four].hi, sums[1][four].hi));
    sums[0][four] = (Floats)(low.lo, high.lo);
    sums[1][four] = (Floats)(low.hi, high.hi);
  }
}

#else

#define STEP_CHANNELS 4
#define STEP_VECTORS (4 * 8)
typedef Floats Quad;
typedef Floats StepWeights[4][2];

INLINE int step_quad(int step_number) { return step_number; }

INLINE Quad load_quad(int element, global const void* data, uint offset) {
  return load(element, data, offset);
}

INLINE Floats floats_of(int element, Quad four) { return four; }

INLINE Quad quad_of(Convolution layer, Floats values, uint* peak) {
  return clamp_to(values, layer.low, layer.high);
}

// Floats cannot overflow between the layers.
INLINE void report_peak(Overflow overflow, uint peak) {}

INLINE void load_step(StepWeights weights, global const uint4* step_number) {
  UNROLL for (int index = 0; index < 8; ++index) weights[index / 2][index % 2] =
      as_float4(step_number[4 * index + get_local_id(0) % 4]);
}

INLINE void multiply_step(BlockSums sums, const Quad rows[2], const StepWeights weights) {
  UNROLL for (int index = 0; index < 4; ++index) {
    const Quad row = rows[index / 2];
    Floats sum = fast_fma((Floats)row.x, weights[0][index % 2], sums[index / 2][index % 2]);
    sum = fast_fma((Floats)row.y, weights[1][index % 2], sum);
    sum = fast_fma((Floats)row.z, weights[2][index % 2], sum);
    sums[index / 2][index % 2] = fast_fma((Floats)row.w, weights[3][index % 2], sum);
  }
}

#endif
