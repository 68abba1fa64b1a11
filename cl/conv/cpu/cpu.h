// What the CPU's routines share. Mirrors ops/conv/cpu/routine.hpp.
//
// A routine is a function that does part of a layer on one core. It reads the layer's sizes from a
// table, so a network needs few of them, and links.cl calls them all from one kernel. The host
// gives each routine its own copy of every file that this one does not include.
#include "base/elementwise.h"
#include "base/window.h"

typedef global const uchar* Bytes;

// A range of units, which are cells unless the routine says otherwise, by one of output channels.
typedef struct {
  Buffers buffers;
  Bytes weights;
  Bytes padding;          // A pixel of real zeros.
  global uchar* scratch;  // This core's own.
  int images;
  int first, end;
  int first_channel, end_channel;
} Job;

#define ROUTINE static __attribute__((noinline)) void
#define ROUTINE_PARAMETERS const Job* restrict job, global const int* restrict numbers

// A routine starts with this. It copies its table of SIZE_COUNT sizes, since the compiler would
// read a global one again after every store.
#define DECLARE_SIZES_AND_BUFFERS                    \
  typedef struct {                                   \
    int at[SIZE_COUNT];                              \
  } Table;                                           \
  const Table table = *(global const Table*)numbers; \
  const Sizes sizes = table.at;                      \
  const Buffers buffers = job->buffers

INLINE Bytes pixel_at(Tensor tensor, global const void* data, Cell cell) {
  return (Bytes)data + (size_t)offset_of(tensor, cell, 0) * element_size(tensor.element);
}

#define NO_UNROLL _Pragma("unroll 1")
#define CACHE_LINE 64

#if BUILTIN_PREFETCH
#define FETCH_SOON(address) __builtin_prefetch((const void*)(size_t)(address), 0, 3)
#define FETCH_LATER(address) __builtin_prefetch((const void*)(size_t)(address), 0, 2)
#else
#define FETCH_SOON(address) prefetch((Bytes)(address), 1)
#define FETCH_LATER(address) prefetch((Bytes)(address), 1)
#endif

// Padding channels must hold finite values. `first_channel` starts a vector.
INLINE void clear_padding(Tensor tensor, Bytes pixel, int first_channel) {
  NO_UNROLL for (int channel = first_channel; channel < tensor.stored_channels;
                 channel += VECTOR_WIDTH) {
    store_unchecked(tensor.element, (global void*)pixel, channel, 0);
  }
}

// Runs a statement for each register of a tile of ROWS x VECTORS sums.
#define FOR_TILE(row, vector)                 \
  UNROLL for (int row = 0; row < ROWS; ++row) \
      UNROLL for (int vector = 0; vector < VECTORS; ++vector)

#define PANEL_WIDTH (VECTORS * VECTOR_WIDTH)
