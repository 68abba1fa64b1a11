// The one instruction of each matrix unit. ops/conv/gpu/matrix_unit.cpp says which lane holds what,
// and defines the unit's name. multiply_fragments() takes a lane's words of the weights and of the
// values, and adds to its sums. Weights of 8 bits are signed.
//
// Fragment  a lane's sums
#include "base/common.h"

#define FOR(index, count) UNROLL for (int index = 0; index < (count); ++index)
#define EACH_BYTE(byte) (((byte)&0xff) * 0x01010101u)

INLINE void spread(uint* words, uint4 piece) {
  words[0] = piece.x, words[1] = piece.y, words[2] = piece.z, words[3] = piece.w;
}

#define WORDS_2(words) (uint2)((words)[0], (words)[1])
#define WORDS_4(words) (uint4)(WORDS_2(words), WORDS_2((words) + 2))
#define WORDS_8(words) (uint8)(WORDS_4(words), WORDS_4((words) + 4))

#if defined(__NV_CL_C_VERSION) || defined(__NVPTX__)
#define NVIDIAS_COMPILER 1
#endif

#if UNIT_HALVES && NVIDIAS_COMPILER
// NVIDIA's compiler would flush small halves to zero, as it is told to do with floats.
INLINE uint multiply_pairs(uint a, uint b, uint c) {
  __asm__("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
  return c;
}

INLINE float sum_of_pair(uint word) {
  float sum;
  __asm__(
      "{.reg .f16 low, high;\nmov.b32 {low, high}, %1;\nadd.f16 low, low, high;\n"
      "cvt.f32.f16 %0, low;}"
      : "=f"(sum)
      : "r"(word));
  return sum;
}
#elif UNIT_HALVES || UNIT_FDOT2 || UNIT_RDNA3_F16 || UNIT_RDNA4_F16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

INLINE uint multiply_pairs(uint a, uint b, uint c) {
  return as_uint(as_half2(a) * as_half2(b) + as_half2(c));
}

INLINE float sum_of_pair(uint word) { return as_half2(word).x + as_half2(word).y; }
#endif

// Intel's offline compiler knows these, but does not declare them.
#define BUILTIN __attribute__((overloadable))
#if UNIT_XMX8_F16 || UNIT_XMX8_U8
float8 BUILTIN intel_sub_group_f16_f16_matrix_mad_k16(int8 a, int8 b, float8 c);
int8 BUILTIN intel_sub_group_i8_u8_matrix_mad_k32(int8 a, uint8 b, int8 c);
#elif UNIT_XMX16_F16 || UNIT_XMX16_U8
float8 BUILTIN intel_sub_group_f16_f16_matrix_mad_k16(short8 a, int8 b, float8 c);
int8 BUILTIN intel_sub_group_i8_u8_matrix_mad_k32(short8 a, uint8 b, int8 c);
#endif

#if !UNIT_HALVES
INLINE Fragment multiply_fragments(const uint* a, const uint* b, Fragment c) {
#if UNIT_FDOT2
  return __builtin_amdgcn_fdot2(as_half2(a[0]), as_half2(b[0]), c, false);
#elif UNIT_BYTE_DOTS && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
  return c + dot_4x8packed_su_int(a[0], b[0]);
#elif UNIT_BYTE_DOTS
  // A driver may keep the function from OpenCL C 1.2. Intel's compiler finds the instruction in
  // this.
  const char4 weights = as_char4(a[0]);
  const uchar4 values = as_uchar4(b[0]);
  return c + weights.x * values.x + weights.y * values.y + weights.z * values.z +
         weights.w * values.w;
#elif UNIT_SDOT4
  return __builtin_amdgcn_sdot4(a[0], b[0], c, false);
#elif UNIT_SUDOT4
  return __builtin_amdgcn_sudot4(true, a[0], false, b[0], c, false);
#elif UNIT_XMX8_F16
  return intel_sub_group_f16_f16_matrix_mad_k16(as_int8(WORDS_8(a)), as_int8(WORDS_8(b)), c);
#elif UNIT_XMX8_U8
  return intel_sub_group_i8_u8_matrix_mad_k32(as_int8(WORDS_8(a)), WORDS_8(b), c);
#elif UNIT_XMX16_F16
  return intel_sub_group_f16_f16_matrix_mad_k16(as_short8(WORDS_4(a)), as_int8(WORDS_8(b)), c);
#elif UNIT_XMX16_U8
  return intel_sub_group_i8_u8_matrix_mad_k32(as_short8(WORDS_4(a)), WORDS_8(b), c);
#elif UNIT_RDNA3_F16
  return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(as_half16(WORDS_8(a)), as_half16(WORDS_8(b)),
                                                    c);
#elif UNIT_RDNA3_U8
  return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, as_int4(WORDS_4(a)), false,
                                                    as_int4(WORDS_4(b)), c, false);
#elif UNIT_RDNA4_F16
  return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(as_half8(WORDS_4(a)),
                                                          as_half8(WORDS_4(b)), c);
#elif UNIT_RDNA4_U8
  return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, as_int2(WORDS_2(a)), false,
                                                          as_int2(WORDS_2(b)), c, false);
#elif !NVIDIAS_COMPILER
#error "The other units are written in PTX, which can crash a compiler that does not know it."
#elif UNIT_DP4A
  __asm__("dp4a.s32.u32 %0, %1, %2, %0;" : "+r"(c) : "r"(a[0]), "r"(b[0]));
  return c;
#elif UNIT_TURING_F16
  float x = c.x, y = c.y, z = c.z, w = c.w;
  __asm__ volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
      : "r"(a[0]), "r"(a[1]), "r"(b[0]));
  return (Fragment)(x, y, z, w);
#elif UNIT_TURING_U8
  int x = c.x, y = c.y;
  __asm__ volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                   : "+r"(x), "+r"(y)
                   : "r"(a[0]), "r"(b[0]));
  return (Fragment)(x, y);
#elif UNIT_AMPERE_F16
  float x = c.x, y = c.y, z = c.z, w = c.w;
  __asm__ volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  return (Fragment)(x, y, z, w);
#elif UNIT_AMPERE_U8
  int x = c.x, y = c.y, z = c.z, w = c.w;
  __asm__ volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+r"(x), "+r"(y), "+r"(z), "+r"(w)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  return (Fragment)(x, y, z, w);
#endif
}
#else
// Four runs of 8 products. Runs of 16 can more than double the error that storing halves causes.
INLINE Fragment multiply_fragments(const uint* a, const uint* b, Fragment c) {
  const uint ones = 0x3c003c00;
  uint runs[2] = {0, 0};
  FOR(word, 16) runs[word / 8] = multiply_pairs(a[word], b[word], runs[word / 8]);
  return c + sum_of_pair(multiply_pairs(runs[0], ones, runs[1]));
}
#endif
