// What any kernel for NVIDIA's GPUs from Ampere on may use, as inline PTX.
#include "base/tensor.h"

#define WARP 32

INLINE int lane_id(void) { return get_local_id(0) % WARP; }

INLINE int from_first_lane(int value) {
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(value));
  return value;
}

// Through a shuffle, which tells the compiler that all lanes agree.
INLINE int warp_id(void) { return from_first_lane(get_local_id(0) / WARP); }

INLINE uint pack_pair(int element, float2 pair) {
  uint packed;
  if (element == F16) {
    __asm__("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(pair.x), "f"(pair.y));
  } else {
    __asm__("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(pair.x), "f"(pair.y));
  }
  return packed;
}

// Of a link of a chain, which can fetch its weights before its inputs are there. Every work-item
// must pass it. Mirrors ChainLink::passes_gate.
#ifdef LINK
typedef LinkGate Gate;
#define GATE table.gate
INLINE void pass(Gate gate) { pass_link_gate(gate); }
#else
typedef int Gate;
#define GATE 0
INLINE void pass(Gate gate) {}
#endif

INLINE uint shared_address(local const void* pointer) { return (uint)(size_t)pointer; }

// A copy of one piece, or of zeros, that this work-item does not wait for. It passes by L1.
INLINE void copy_piece(uint target, global const void* source, bool is_there) {
  __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(source),
                   "r"(is_there ? 16 : 0)
                   : "memory");
}

// The same for a whole array, which a work-group's first `items` share out.
INLINE void copy_all(local uint4* target, global const void* source, int pieces, int items) {
  _Pragma("unroll 1") for (int piece = get_local_id(0); piece < pieces; piece += items)
      copy_piece(shared_address(target + piece), (global const uint4*)source + piece, true);
}

// An epilogue that loads its parameters from global memory waits behind all that streams through
// L1.
INLINE local const float* stage_parameters(local uint4* room, global const float* parameters,
                                           int pieces, int items) {
  copy_all(room, parameters, pieces, items);
  return (local const float*)room;
}

INLINE void commit_copies(void) { __asm__ volatile("cp.async.commit_group;" ::: "memory"); }

// All but so many of the latest commits. The number is a macro's, since it must be a literal.
#define AWAIT_COPIES_BUT(count) __asm__ volatile("cp.async.wait_group %0;" ::"n"(count) : "memory")

INLINE void await_own_copies(void) { __asm__ volatile("cp.async.wait_all;" ::: "memory"); }

// Four 8x8 matrices of halves. Lanes 8n to 8n + 7 point at the rows of the nth.
INLINE uint4 load_matrices(local const void* row, bool transposed) {
  uint a, b, c, d;
  if (transposed) {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(shared_address(row))
                     : "memory");
  } else {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(shared_address(row))
                     : "memory");
  }
  return (uint4)(a, b, c, d);
}

#define MULTIPLY_HALVES(type)                                                             \
  __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
                   ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                   : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
                   : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right.x),    \
                     "r"(right.y))

// A warp adds a matrix of 16 rows times one of 8 columns, over 16 terms. Lane 4g + t holds columns
// 2t and 2t + 1 of row g, and then of row g + 8.
INLINE void multiply_halves(int element, float sums[4], uint4 left, uint2 right) {
  if (element == F16) {
    MULTIPLY_HALVES("f16");
  } else {
    MULTIPLY_HALVES("bf16");
  }
}
