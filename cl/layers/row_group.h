// A row group of neighbouring work-items shares a row of values, and reduces it to one that all of
// them get. Mirrors ops/layers/row_group.hpp.
//
// Each member sums its own share with compensation (Kahan, 1965), and the shares are joined in a
// butterfly, so the error does not grow with the row.
//
// ROW_GROUP       work-items in a row group: a power of two that divides GROUP_SIZE, and 1 on a CPU
// ALONE      it is sure to be 1
// ROWS_EACH  rows that a row group takes in turn
// SHUFFLE    NVIDIA's warp shuffles may stand in for local memory
#include "layers/lanes.h"
#include "layers/simple_layer.h"

#define MEMBER (ALONE ? 0 : (int)get_local_id(0) & (ROW_GROUP - 1))

// A row group past the last row must still reach the barriers. It repeats that row, with `owned`
// false.
#if ALONE
#define FOR_OWN_ROWS(row, owned, count)                                           \
  for (uint row = get_global_id(0) * ROWS_EACH, end = row + ROWS_EACH, owned = 1; \
       row < end && row < (uint)(count); ++row)
#else
#define FOR_OWN_ROWS(row, owned, count)                                  \
  const bool owned = (uint)get_global_id(0) / ROW_GROUP < (uint)(count); \
  const uint row = owned ? (uint)get_global_id(0) / ROW_GROUP : (count)-1;
#endif

// The value of the work-item whose number differs in the bit `mask`.
INLINE float swapped(float value, int mask, local float* board) {
#if SHUFFLE
  if (mask < 32) {
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(mask));
    return value;
  }
#endif
  board[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value = board[get_local_id(0) ^ mask];
  barrier(CLK_LOCAL_MEM_FENCE);
  return value;
}

// `board` has GROUP_SIZE floats.
INLINE float across_row_group(Sizes sizes, int how, float value, local float* board) {
#if !ALONE
#if SHUFFLE  // PoCL 7.1 gives wrong results for these barriers once they are unrolled.
  UNROLL
#endif
  for (int mask = 1; mask < ROW_GROUP; mask *= 2) {
    const float other = swapped(value, mask, board);
    value = JOINED(how, value, other);
  }
#endif
  return value;
}

// `lost` keeps what rounding has taken from `sum`. It is dropped once the sum is not finite.
#define ADD_COMPENSATED(Type, sum, lost, term)                    \
  {                                                               \
    const Type corrected = (term)-lost, grown = sum + corrected;  \
    lost = isfinite(grown) ? (grown - sum) - corrected : (Type)0; \
    sum = grown;                                                  \
  }

// A GPU's vector of 16-bit values is 16 bytes here. Moved as words, it takes one instruction.
INLINE Floats load_piece(Tensor tensor, global const void* data, uint offset) {
#if VECTOR_WIDTH == 8
  if (element_size(tensor.element) == 2) {
    const uint4 words = *(global const uint4*)((global const ushort*)data + offset);
    if (tensor.element == F16) return vloada_half8(0, (const half*)&words);
    return as_float8(convert_uint8(as_ushort8(words)) << 16);
  }
#endif
  return DEQUANTISE(tensor, load(tensor.element, data, offset));
}

// As put_real().
INLINE void put_piece(Sizes sizes, global void* output, Cell cell, int channel, Floats real,
                      Overflow overflow) {
#if VECTOR_WIDTH == 8
  if (element_size(OUTPUT.element) == 2) {
    real = without_padding(OUTPUT, channel, clamp_to(real, LOW, HIGH));
    uint4 words;
    if (OUTPUT.element == F16) {
      check_range(F16, real, overflow);
      vstorea_half8(real, 0, (half*)&words);
    } else {
      const uint8 bits = round_off(real, 16);
      words = bits.even >> 16 | bits.odd;
    }
    *(global uint4*)((global ushort*)output + offset_of(OUTPUT, cell, channel)) = words;
    return;
  }
#endif
  put_real(sizes, output, cell, channel, real, overflow);
}
