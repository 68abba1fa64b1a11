// What every kernel uses: forced inlining, vectors of VECTOR_WIDTH lanes, and small arithmetic.

// Tensors and layers reach functions as constant structs, which fold away once they are inlined.
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

// Under LINK, a kernel is a function of a chain: see conv/nvidia/link.h. Its LOCAL memory, of which
// it may have one piece, is then the chain's.
#ifdef LINK
#define WORK_GROUP(size)
#define LOCAL(Type, name) local Type* const name = (local Type*)table.memory
#else
// Without the hint, Intel's CPU runtime spends minutes on vectorising what is already vectors.
#define WORK_GROUP(size) \
  __attribute__((reqd_work_group_size(size, 1, 1), vec_type_hint(WIDE(float))))
#define LOCAL(Type, name)   \
  local Type name##_memory; \
  local Type* const name = &name##_memory
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#if VECTOR_WIDTH > 1
#define WIDE(name) JOIN(name, VECTOR_WIDTH)
#define ANY(condition) any(condition)
#else
#define WIDE(name) name
#define ANY(condition) (condition)
#define vload(offset, data) (data)[offset]
#define vloada_half vload_half
#define vstorea_half vstore_half
#endif

typedef WIDE(float) Floats;
typedef WIDE(int) Ints;
typedef WIDE(uint) Uints;

// The host's macros name a size that it leaves open as `sizes[n]`, so a function that uses one
// takes `sizes` first. A kernel is given the table as an argument. Mirrors ops/base/sizes.hpp.
#if defined(LINK)
typedef LinkTable SizeTable;
#elif defined(OPEN_SIZES)
typedef struct {
  int at[OPEN_SIZES];
} SizeTable;
#else
typedef struct {
  int at[1];
} SizeTable;
#endif
typedef const int* Sizes;

// For a value below 2^31, and the two numbers that the host makes of the divisor.
INLINE uint quickly_divided(uint value, uint multiplier, int shift) {
  return (ulong)value * multiplier >> (31 + shift);
}

INLINE Ints lane_numbers(void) {
  int numbers[VECTOR_WIDTH];
  UNROLL for (int lane = 0; lane < VECTOR_WIDTH; ++lane) numbers[lane] = lane;
  return WIDE(vload)(0, numbers);
}

// Where the last bit does not matter. Without the instruction, a driver emulates fma() very slowly.
#if HAS_FMA || defined(FP_FAST_FMAF)
#define fast_fma fma
#else
#define fast_fma(a, b, c) ((a) * (b) + (c))
#endif

// On vectors too. A NaN in `a` is kept, so that it reaches the check of the logits.
#define LARGER(a, b) ((a) < (b) ? (b) : (a))
#define SMALLER(a, b) ((a) > (b) ? (b) : (a))

#define DIVIDE_UP(value, divisor) (((value) + (divisor)-1) / (divisor))
#define ROUND_UP(value, multiple) (DIVIDE_UP(value, multiple) * (multiple))

// Visits the indices below `count` that this work-item owns: a run on a CPU, one on a GPU.
#define FOR_OWN_INDICES(index, count)                                               \
  for (uint index = get_global_id(0) * RUN_LENGTH, end_of_run = index + RUN_LENGTH; \
       index < end_of_run && index < (uint)(count); ++index)

// Every other layer runs backwards, and so starts on what the one before it left in the cache.
#define IN_CACHE_ORDER(turn, count) (layer_number % 2 ? (count)-1 - (turn) : (turn))
