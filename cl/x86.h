// x86 dot-product instructions. Each lane of an operand is a 32-bit word of adjacent channels.
#include "common.h"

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
#elif AVX2
INLINE Ints dot_shorts(Ints values, Ints weights) {
  Ints products;
  __asm__("vpmaddwd %2, %1, %0" : "=x"(products) : "x"(values), "x"(weights));
  return products;
}

// Four unsigned bytes times four signed ones, as shorts: vpmaddubsw would saturate.
INLINE Ints dot_words(Ints values, Ints weights, Ints sums) {
  const ushort16 value_pairs = as_ushort16(values);
  const short16 weight_pairs = as_short16(weights);
  const short16 even_weights = (weight_pairs << (short)8) >> (short)8;
  return sums + dot_shorts(as_int8(value_pairs & (ushort)0xff), as_int8(even_weights)) +
         dot_shorts(as_int8(value_pairs >> (ushort)8), as_int8(weight_pairs >> (short)8));
}
#endif
