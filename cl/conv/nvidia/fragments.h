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

// The largest sizes that a work-item has stored as fp16, in each half of a word.
typedef uint Peak;

INLINE void report_peak(Overflow overflow, Peak peak) {
  const ushort infinity = 0x7c00;
  if (any(as_ushort2(peak) == infinity)) report(overflow);
}

INLINE uint packed_halves(Convolution layer, float2 pair, Peak* peak) {
  const int element = layer.output.element;
  const uint packed =
      layer.low == 0 ? pack_rectified_pair(element, pair) : pack_pair(element, pair);
  if (element == F16 && (layer.low < -LARGEST_HALF || layer.high > LARGEST_HALF)) {
    __asm__("max.f16x2 %0, %0, %1;"
            : "+r"(*peak)
            : "r"(layer.low < 0 ? packed & 0x7fff7fff : packed));
  }
  return packed;
}

// Clamps a quad, and gives the words that store it: as many as an element has bytes.
INLINE uint4 packed_quad(Convolution layer, Floats values, Peak* peak) {
  const int element = layer.output.element;
  if (element == U8) {
    if (layer.low > 0) values = fmax(values, layer.low);
    if (layer.high < 255) values = fmin(values, layer.high);
    return pack_bytes(values);
  }
  const bool halves = element_size(element) == 2;
  if (layer.low > -INFINITY && !(halves && layer.low == 0))
    values = larger_floats(values, layer.low);
  if (layer.high < INFINITY) values = smaller_floats(values, layer.high);
  if (halves)
    return (uint4)(packed_halves(layer, values.lo, peak), packed_halves(layer, values.hi, peak), 0,
                   0);
  return element == TF32 ? round_off(values, 13) : as_uint4(values);
}

// The opposite, without the clamp.
INLINE Floats unpacked_quad(int element, const uint* words) {
  if (element == U8) return unpack_bytes(words[0]);
  if (element_size(element) == 2) return unpack_quad(element, (uint2)(words[0], words[1]));
  return as_float4((uint4)(words[0], words[1], words[2], words[3]));
}

// One access of 4, 8 or 16 bytes.
INLINE void store_words(global void* target, uint4 words, int bytes) {
  if (bytes == 4) *(global uint*)target = words.x;
  if (bytes == 8) *(global uint2*)target = words.lo;
  if (bytes == 16) *(global uint4*)target = words;
}

INLINE uint4 load_words(global const void* source, int bytes) {
  if (bytes == 4) return *(global const uint*)source;
  return bytes == 8 ? (uint4)(*(global const uint2*)source, 0, 0) : *(global const uint4*)source;
}

// As finish() stores, but it leaves an overflow to report_peak().
INLINE void store_quad(Convolution layer, global void* target, Floats values, Peak* peak) {
  store_words(target, packed_quad(layer, values, peak), 4 * element_size(layer.output.element));
}

INLINE global uchar* address_of(Tensor tensor, global const void* data, Cell cell, int channel) {
  return (global uchar*)data +
         (size_t)offset_of(tensor, cell, channel) * element_size(tensor.element);
}
