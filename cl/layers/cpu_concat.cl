// On a CPU, a concatenation whose SECOND part starts within a vector. Nothing is converted.
#include "layers/cpu_layer.h"

typedef struct {
  Word words[VECTOR_WIDTH];
} Run;

// The last run overlaps the one before it.
INLINE void copy_words(global Word* to, Bytes from, int count) {
  for (int first = 0; first < count; first += VECTOR_WIDTH) {
    const int at = min(first, count - VECTOR_WIDTH);
    *(global Run*)(to + at) = *(global const Run*)((global const Word*)from + at);
  }
}

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  FOR_OWN_CELLS(job, cell) {
    global Word* pixel = (global Word*)pixel_at(OUTPUT, buffers.output, cell);
    clear_padding(OUTPUT, (Bytes)pixel, OUTPUT.channels & -VECTOR_WIDTH);
    copy_words(pixel, pixel_at(INPUT, buffers.tensors[0], cell), INPUT.channels);
    copy_words(pixel + INPUT.channels, pixel_at(SECOND, buffers.tensors[1], cell), SECOND.channels);
  }
}
