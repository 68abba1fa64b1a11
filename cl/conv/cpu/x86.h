// x86 dot-product instructions. Each lane of an operand is a 32-bit word of adjacent channels.
#include "base/common.h"

// Two shorts times two. The sums wrap around.
INLINE Ints dot_shorts(Ints values, Ints weights, Ints sums) {
#if AVX512_VNNI
  __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(values), "v"(weights));
#elif AVX2 || AVX512_BW
  // As one statement, or the compiler gathers products ahead of their additions and spills them.
  Ints products;
  __asm__("vpmaddwd %3, %2, %1\nvpaddd %1, %0, %0"
          : "+v"(sums), "=&v"(products)
          : "v"(values), "v"(weights));
#else
  const Ints low = ((values << 16) >> 16) * ((weights << 16) >> 16);
  const Ints high = (values >> 16) * (weights >> 16);
  sums = WIDE(as_int)(WIDE(as_uint)(sums) + WIDE(as_uint)(low + high));
#endif
  return sums;
}

#if AVX512_VNNI
// Four unsigned bytes times four signed ones.
INLINE Ints dot_words(Ints values, Ints weights, Ints sums) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(values), "v"(weights));
  return sums;
}
#elif AVX512_BF16
// Two bf16 values times two.
INLINE Floats dot_words(Ints values, Ints weights, Floats sums) {
  __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(values), "v"(weights));
  return sums;
}
#elif AVX2 || AVX512_BW
// The signed high byte of each short.
INLINE Ints high_bytes(Ints words) {
  Ints shorts;
  __asm__("vpsraw $8, %1, %0" : "=v"(shorts) : "v"(words));
  return shorts;
}

// Four unsigned bytes times four signed ones, as shorts: vpmaddubsw would saturate.
INLINE Ints dot_words(Ints values, Ints weights, Ints sums) {
  sums = dot_shorts(values & 0x00ff00ff, high_bytes(weights << 8), sums);
  return dot_shorts((values >> 8) & 0x00ff00ff, high_bytes(weights), sums);
}
#endif
