#pragma once

#include <string_view>

namespace cnn::test {

/// Each unit's instruction in plain OpenCL C, from its vendor's description and not from our table:
/// D = A B + C, where a_at() and b_at() give the lane and the element that hold an entry, and
/// d_at() the row and the column of a lane's result. Lanes see each other's registers through
/// `exchange`.
inline constexpr std::string_view instruction_models = R"(
#if UNIT_TURING_F16 || UNIT_AMPERE_F16
// The PTX ISA's fragments for mma.m16n8k8 and mma.m16n8k16.
#ifdef UNIT_AMPERE_F16
#define TERMS 16
#else
#define TERMS 8
#endif
int2 a_at(int row, int k, int lane) { return (int2)(row % 8 * 4 + k % 8 / 2, k / 8 * 4 + row / 8 * 2 + k % 2); }
int2 b_at(int k, int column, int lane) { return (int2)(column * 4 + k % 8 / 2, k / 8 * 2 + k % 2); }
int2 d_at(int lane, int i) { return (int2)(lane / 4 + i / 2 * 8, lane % 4 * 2 + i % 2); }
#elif UNIT_TURING_U8 || UNIT_AMPERE_U8
// The same for mma.m8n8k16 and mma.m16n8k32.
#ifdef UNIT_AMPERE_U8
#define TERMS 32
#else
#define TERMS 16
#endif
int2 a_at(int row, int k, int lane) { return (int2)(row % 8 * 4 + k % 16 / 4, k / 16 * 8 + row / 8 * 4 + k % 4); }
int2 b_at(int k, int column, int lane) { return (int2)(column * 4 + k % 16 / 4, k / 16 * 4 + k % 4); }
int2 d_at(int lane, int i) { return (int2)(lane / 4 + i / 2 * 8, lane % 4 * 2 + i % 2); }
#elif UNIT_RDNA3_F16 || UNIT_RDNA3_U8
// RDNA 3 in wave32. Lanes 16 to 31 must repeat lanes 0 to 15, so each half reads the other's.
#define TERMS 16
int2 a_at(int row, int k, int lane) { return (int2)(row + (lane < 16 ? 16 : 0), k); }
int2 b_at(int k, int column, int lane) { return (int2)(column + (lane < 16 ? 16 : 0), k); }
int2 d_at(int lane, int i) { return (int2)(2 * i + lane / 16, lane % 16); }
#elif UNIT_RDNA4_F16 || UNIT_RDNA4_U8
// RDNA 4 in wave32. The two halves take turns at 8 bytes of the sum.
#define TERMS 16
#define RUN (INTEGER ? 8 : 4)
int2 a_at(int row, int k, int lane) { return (int2)(row + k / RUN % 2 * 16, k / (2 * RUN) * RUN + k % RUN); }
int2 b_at(int k, int column, int lane) { return a_at(column, k, lane); }
int2 d_at(int lane, int i) { return (int2)(lane / 16 * 8 + i, lane % 16); }
#elif UNIT_XMX8_F16 || UNIT_XMX8_U8 || UNIT_XMX16_F16 || UNIT_XMX16_U8
// cl_intel_subgroup_matrix_multiply_accumulate: a vector's components are A's rows, of which each
// lane has an equal run, and a lane has a whole column of B and of the result.
#define TERMS (INTEGER ? 32 : 16)
#define RUN (TERMS / LANES)
int2 a_at(int row, int k, int lane) { return (int2)(k / RUN, row * RUN + k % RUN); }
int2 b_at(int k, int column, int lane) { return (int2)(column, k); }
int2 d_at(int lane, int i) { return (int2)(i, lane); }
#endif

#if INTEGER
typedef int Term;
#else
typedef float Term;
#endif

Term weight_in(uint word, int element) {
#if INTEGER
  return (char)(word >> element % 4 * 8);
#else
  const ushort bits = word >> element % 2 * 16;
  return vload_half(0, (const half*)&bits);
#endif
}

Term value_in(uint word, int element) {
#if INTEGER && !UNIT_SDOT4
  return (uchar)(word >> element % 4 * 8);
#else
  return weight_in(word, element);
#endif
}

#define PER_WORD (INTEGER ? 4 : 2)
#define PRODUCT(a, b, k) (weight_in((a)[(k) / PER_WORD], k) * value_in((b)[(k) / PER_WORD], k))

#if !INTEGER
uint rounded_pair(float2 pair) {
  uint word;
  vstore_half2_rte(pair, 0, (half*)&word);
  return word;
}

uint multiply_pairs(uint a, uint b, uint c) {
  return rounded_pair(fma(vload_half2(0, (const half*)&a), vload_half2(0, (const half*)&b),
                          vload_half2(0, (const half*)&c)));
}

float sum_of_pair(uint word) { return weight_in(rounded_pair(weight_in(word, 0) + weight_in(word, 1)), 0); }
#endif

#ifdef TERMS
Fragment modelled(const uint* a, const uint* b, Fragment c, local uint* exchange) {
  const int lane = get_local_id(0) % LANES;
  local uint* warp = exchange + get_local_id(0) / LANES * LANES * 16;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int word = 0; word < WEIGHT_WORDS; ++word) warp[lane * 16 + word] = a[word];
  for (int word = 0; word < VALUE_WORDS; ++word) warp[lane * 16 + 8 + word] = b[word];
  barrier(CLK_LOCAL_MEM_FENCE);
  const int results = sizeof c / sizeof(Term);
  for (int index = 0; index < results * TERMS; ++index) {
    const int2 d = d_at(lane, index / TERMS);
    const int2 left = a_at(d.x, index % TERMS, lane), right = b_at(index % TERMS, d.y, lane);
    ((Term*)&c)[index / TERMS] += weight_in(warp[left.x * 16 + left.y / PER_WORD], left.y) *
                                 value_in(warp[right.x * 16 + 8 + right.y / PER_WORD], right.y);
  }
  return c;
}
#define multiply_fragments(a, b, c) modelled(a, b, c, (local uint*)(stage + 2))
#elif !UNIT_HALVES
Fragment multiply_fragments(const uint* a, const uint* b, Fragment c) {
  for (int k = 0; k < PER_WORD; ++k) c += PRODUCT(a, b, k);
  return c;
}
#endif

// PoCL takes minutes over a hundred barriers in a row.
#undef UNROLL
#define UNROLL _Pragma("nounroll")

#if !UNIT_HALVES  // What follows in the kernel is made of pairs, and needs no model.
)";

}  // namespace cnn::test
