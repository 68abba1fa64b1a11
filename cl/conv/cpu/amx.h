// Intel's AMX, which has eight registers of 16 rows by 16 words. Four hold 32 x 32 sums, and two
// each hold the inputs and the weights:
//
//             weights
//              6  7
//   inputs  4  0  1
//           5  2  3
#include "conv/convolution.h"
#include "conv/cpu/cpu.h"

#if AMX
#if INTEGER
#define TILE_PRODUCT "tdpbusd"
#else
#define TILE_PRODUCT "tdpbf16ps"
#endif

INLINE void acquire_tiles(void) {
  struct {
    uchar palette, reserved[15];
    ushort row_bytes[16];
    uchar rows[16];
  } shapes = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
  __asm__ volatile("ldtilecfg (%0)" : : "r"(&shapes) : "memory");
}

// Or the system would save and restore them with the thread.
INLINE void release_tiles(void) { __asm__ volatile("tilerelease"); }

INLINE void clear_tiles(void) {
  __asm__ volatile("tilezero %%tmm0\ntilezero %%tmm1\ntilezero %%tmm2\ntilezero %%tmm3" : :);
}

// The inputs are 32 rows of 16 words, and the weights [16][32].
INLINE void multiply_tiles(Bytes inputs, long row_bytes, Bytes weights) {
  // clang-format off
  __asm__ volatile("tileloadd (%0,%2), %%tmm4\n"
                   "tileloaddt1 (%3,%4), %%tmm6\n"
                   TILE_PRODUCT " %%tmm6, %%tmm4, %%tmm0\n"
                   "tileloaddt1 64(%3,%4), %%tmm7\n"
                   TILE_PRODUCT " %%tmm7, %%tmm4, %%tmm1\n"
                   "tileloadd (%1,%2), %%tmm5\n"
                   TILE_PRODUCT " %%tmm6, %%tmm5, %%tmm2\n"
                   TILE_PRODUCT " %%tmm7, %%tmm5, %%tmm3"
                   :
                   : "r"(inputs), "r"(inputs + 16 * row_bytes), "r"(row_bytes), "r"(weights),
                     "r"(128L)
                   : "memory");
  // clang-format on
}

INLINE void store_tiles(Sums sums[32][2]) {
  __asm__ volatile(
      "tilestored %%tmm0, (%0,%1)\n"
      "tilestored %%tmm1, 64(%0,%1)\n"
      "tilestored %%tmm2, 2048(%0,%1)\n"
      "tilestored %%tmm3, 2112(%0,%1)"
      :
      : "r"(sums), "r"(128L)
      : "memory");
}
#endif
