// The epilogue of the tensor-core kernels. A fragment is a warp's sums for 16 channels by 8 cells.
// Weights are packed so that lane 4r + q holds channels 2r and 2r + 1 of cells 2q and 2q + 1.
// After one exchange it holds a quad: four adjacent channels of one cell.
#include "conv/nvidia/nvidia.h"

INLINE int quad_cell(void) { return lane_id() % 4 * 2 + lane_id() / 4 % 2; }
INLINE int quad_channel(void) { return lane_id() / 8 * 4; }

INLINE Sums gather_quad(Sums fragment) {
  const bool odd = lane_id() & 4;
  const Sum first = swap_across_lanes(odd ? fragment.x : fragment.y, 4);
  const Sum second = swap_across_lanes(odd ? fragment.z : fragment.w, 4);
  return select((Sums)(fragment.x, fragment.z, first, second),
                (Sums)(first, second, fragment.y, fragment.w), (Ints)(odd ? -1 : 0));
}

// As finish(), but it only raises `peak` to the largest size stored, for report_peak().
INLINE void store_quad(Convolution layer, global void* target, Floats values, float* peak) {
  const int element = layer.output.element;
  if (element == U8) {
    values = fmin(fmax(values, fmax(layer.low, 0.0f)), fmin(layer.high, 255.0f));
    *(global uint*)target = pack_bytes(as_uint4(values + ROUNDING_BIAS));
    return;
  }
  if (layer.low > -INFINITY) values = larger_floats(values, layer.low);
  values = clamp_to(values, -INFINITY, layer.high);
  if (element == F16) {
    const float2 sizes = fmax(fabs(values.lo), fabs(values.hi));
    *peak = fmax(*peak, fmax(sizes.x, sizes.y));
  }
  if (element_size(element) == 2) {
    *(global uint2*)target = pack_quad(element, values);
  } else {
    *(global Floats*)target = element == TF32 ? as_float4(round_off(values, 13)) : values;
  }
}

INLINE void report_peak(Overflow overflow, float peak) {
  if (peak > LARGEST_HALF) report(overflow);
}

INLINE global uchar* address_of(Tensor tensor, global void* data, Cell cell, int channel) {
  return (global uchar*)data +
         (size_t)offset_of(tensor, cell, channel) * element_size(tensor.element);
}
