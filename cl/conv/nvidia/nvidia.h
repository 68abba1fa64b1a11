// NVIDIA's instructions from Ampere on, as inline PTX.
#include "conv/convolution.h"
#include "conv/nvidia/warp.h"

// Asm operands that hold one sum.
#if INTEGER
#define SUM(value) "+r"(value)
#define LEAST_SUM INT_MIN
#else
#define SUM(value) "+f"(value)
#define LEAST_SUM (-INFINITY)
#endif

// Swaps with the lane whose number differs in the bits of `mask`.
INLINE Sum swap_across_lanes(Sum value, int mask) {
  __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : SUM(value) : "r"(mask));
  return value;
}

// LARGER in one instruction.
INLINE float larger_float(float a, float b) {
  float larger;
  __asm__("max.NaN.f32 %0, %1, %2;" : "=f"(larger) : "f"(a), "f"(b));
  return larger;
}

INLINE Floats larger_floats(Floats a, Floats b) {
  return (Floats)(larger_float(a.x, b.x), larger_float(a.y, b.y), larger_float(a.z, b.z),
                  larger_float(a.w, b.w));
}

INLINE float smaller_float(float a, float b) {
  float smaller;
  __asm__("min.NaN.f32 %0, %1, %2;" : "=f"(smaller) : "f"(a), "f"(b));
  return smaller;
}

INLINE Floats smaller_floats(Floats a, Floats b) {
  return (Floats)(smaller_float(a.x, b.x), smaller_float(a.y, b.y), smaller_float(a.z, b.z),
                  smaller_float(a.w, b.w));
}

INLINE Sums larger_sums(Sums a, Sums b) {
#if INTEGER
  return max(a, b);
#else
  return larger_floats(a, b);
#endif
}

// With ReLU on the way.
INLINE uint pack_rectified_pair(int element, float2 pair) {
  uint packed;
  if (element == F16) {
    __asm__("cvt.rn.relu.f16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(pair.x), "f"(pair.y));
  } else {
    __asm__("cvt.rn.relu.bf16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(pair.x), "f"(pair.y));
  }
  return packed;
}

INLINE float2 unpack_pair(int element, uint packed) {
  if (element == BF16) return as_float2((uint2)(packed << 16, packed & 0xffff0000));
  float low, high;
  __asm__(
      "{.reg .f16 low, high;\nmov.b32 {low, high}, %2;\ncvt.f32.f16 %0, low;\ncvt.f32.f16 %1, "
      "high;}"
      : "=f"(low), "=f"(high)
      : "r"(packed));
  return (float2)(low, high);
}

INLINE Floats unpack_quad(int element, uint2 packed) {
  return (Floats)(unpack_pair(element, packed.x), unpack_pair(element, packed.y));
}

INLINE uint2 pack_quad(int element, Floats four) {
  return (uint2)(pack_pair(element, four.lo), pack_pair(element, four.hi));
}

// Applies PROLOGUE to a uint4 that holds a piece of the input.
#define PROLOGUE_ON_PIECE(piece, buffers, cell, channel)                                        \
  if (element_size(LAYER.input.element) == 2) {                                                 \
    Floats first = unpack_quad(LAYER.input.element, (piece).lo);                                \
    Floats second = unpack_quad(LAYER.input.element, (piece).hi);                               \
    PROLOGUE(first, buffers, cell, channel)                                                     \
    PROLOGUE(second, buffers, cell, (channel + 4))                                              \
    piece =                                                                                     \
        (uint4)(pack_quad(LAYER.input.element, first), pack_quad(LAYER.input.element, second)); \
  } else {                                                                                      \
    Floats only = as_float4(piece);                                                             \
    PROLOGUE(only, buffers, cell, channel)                                                      \
    piece = round_off(only, 13);                                                                \
  }

// Rounds to nearest even, and saturates.
INLINE uint pack_bytes(Floats values) {
  uint packed;
  __asm__(
      "{.reg .s32 a, b, c, d;\n"
      "cvt.rni.s32.f32 a, %1;\ncvt.rni.s32.f32 b, %2;\ncvt.rni.s32.f32 c, %3;\ncvt.rni.s32.f32 d, "
      "%4;\n"
      "cvt.pack.sat.u8.s32.b32 %0, d, c, 0;\ncvt.pack.sat.u8.s32.b32 %0, b, a, %0;}"
      : "=r"(packed)
      : "f"(values.x), "f"(values.y), "f"(values.z), "f"(values.w));
  return packed;
}

// Each byte becomes the low bits of a float of 2^23. Converting it would take eight times as long.
INLINE Floats unpack_bytes(uint word) {
  float floats[4];
  UNROLL for (int byte = 0; byte < 4; ++byte) {
    uint bits;
    __asm__("prmt.b32 %0, %1, 0x4b000000, %2;" : "=r"(bits) : "r"(word), "r"(0x7440 + byte));
    floats[byte] = as_float(bits) - 0x1p23f;
  }
  return (Floats)(floats[0], floats[1], floats[2], floats[3]);
}

// Returns how many came before. The last of `count` leaves the counter at zero.
INLINE uint count_arrival(global uint* counter, uint count) {
  uint before;
  __asm__ volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                   : "=r"(before)
                   : "l"(counter), "r"(count - 1)
                   : "memory");
  return before;
}

#ifdef SHAPE_AND_TYPES
// A warp adds a matrix of 16 rows times one of 8 columns, over 32 bytes of the channel sum.
INLINE Sums multiply_fragments(uint4 left, uint2 right, Sums sums) {
  Sum a = sums.x, b = sums.y, c = sums.z, d = sums.w;
  __asm__ volatile("mma.sync.aligned." SHAPE_AND_TYPES
                   " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : SUM(a), SUM(b), SUM(c), SUM(d)
                   : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right.x),
                     "r"(right.y));
  return (Sums)(a, b, c, d);
}
#endif
