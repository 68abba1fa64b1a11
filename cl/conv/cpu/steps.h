// The inner loop of the convolutions that read their rows where they lie. Weights are
// [panel][tap][step][PANEL_WIDTH][channel].
//
// STEP_CHANNELS, STEPS  the input channels that one instruction takes, and such steps in a tap
// RUN                   steps in one turn of the loop
#include "conv/cpu/tile.h"
#include "conv/cpu/x86.h"

#define STEP_BYTES (PANEL_WIDTH * STEP_CHANNELS * INPUT_BYTES)
#define TAP_BYTES ((size_t)STEPS * STEP_BYTES)
#define FETCHES DIVIDE_UP(RUN* STEP_BYTES, 4 * CACHE_LINE)  // Four passes fetch a whole stage.

#if STEP_CHANNELS > 1
typedef Ints Operand;
#define DOT dot_words
#define BROADCAST(pixel, step_number) ((Operand)(((global const int*)(pixel))[step_number]))
#define WEIGHTS_AT(weights, vector) ((global const Ints*)(weights))[vector]
#else
typedef Sums Operand;
#define DOT MULTIPLY_ADD
#define BROADCAST(pixel, step_number)            \
  ((Operand)(INTEGER ? (Sum)(pixel)[step_number] \
                     : (Sum)load_one(LAYER.input.element, pixel, step_number)))
#define WEIGHTS_AT(weights, vector) load_weights(LAYER.input, weights, (vector)*VECTOR_WIDTH)
#endif

// Memory that is fetched a little at a time.
typedef struct {
  Bytes next;
  long stride;
} Stream;

INLINE void fetch_from(Stream* stream) {
  FETCH_LATER(stream->next);
  stream->next += stream->stride;
}

// `weights` are those of step `first`.
INLINE void add_steps(Sizes sizes, TileSums sums, const Bytes pixels[ROWS], Bytes weights,
                      size_t first, size_t end, Stream* next_stage, Stream* next_pass) {
  NO_UNROLL for (; first < end; first += RUN) {
    UNROLL for (int fetch = 0; fetch < FETCHES; ++fetch) fetch_from(next_stage);
    fetch_from(next_pass);
    UNROLL for (int step_number = 0; step_number < RUN; ++step_number, weights += STEP_BYTES) {
      FOR_TILE(row, vector) {
        sums[row][vector] =
            DOT(BROADCAST(pixels[row] + first * STEP_CHANNELS * INPUT_BYTES, step_number),
                WEIGHTS_AT(weights, vector), sums[row][vector]);
      }
    }
  }
}
