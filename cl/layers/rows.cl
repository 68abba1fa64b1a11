// Softmax, layer norm and reductions, over the channels of each cell of a channels-last tensor.
//
// A row group (row_group.h) owns a cell, and its members take the cell's vectors in turn:
//
//   vector  0 1 2 3 4 5 6 7 8 9 10 11
//   member  0 1 2 3 0 1 2 3 0 1 2  3      ROW_GROUP 4, TURNS 3
//
// OPERATION  one of the names below
// TURNS      vectors for each member
// HELD       as many, if they stay in registers so that memory is read once; else 0
// EPSILON, CENTRED, NORM_FACTOR  of a layer norm, whose `parameters` are its weights, then its
// biases
#include "layers/row_group.h"

enum {
  SUM,
  MEAN,
  PRODUCT,
  MAX,
  LOG_SUM_EXP,
  LENGTH,
  FIRST_MAX,
  LAST_MAX,
  SOFTMAX,
  LOG_SOFTMAX,
  LAYER_NORM
};

#if HELD
#define FOR_TURNS UNROLL for
#else
#define FOR_TURNS for
#endif

// The statements see `channel`, and the input there as `x`.
#define FOR_OWN_VECTORS(statements)                                                         \
  FOR_TURNS(int turn = 0; turn < TURNS; ++turn) {                                           \
    const int channel = (turn * ROW_GROUP + MEMBER) * VECTOR_WIDTH;                         \
    const Floats x = HELD ? held[HELD ? turn : 0] : vector_at(sizes, input, cell, channel); \
    statements                                                                              \
  }

// Declares `result`: `term`, an expression of `x`, reduced over the cell's real channels.
#define REDUCE(result, how, term)                                                              \
  float result;                                                                                \
  {                                                                                            \
    const Floats neutral = how == ADD ? 0.0f : how == MULTIPLY ? 1.0f : -INFINITY;             \
    Floats own = neutral, lost = 0;                                                            \
    FOR_OWN_VECTORS(accumulate(how, &own, &lost, is_real(sizes, channel) ? (term) : neutral);) \
    result = across_row_group(sizes, how, across_lanes(how, own), board);                      \
  }

INLINE Ints is_real(Sizes sizes, int channel) {
  if (INPUT.channels == TURNS * ROW_GROUP * VECTOR_WIDTH) return -1;
  return channel + lane_numbers() < INPUT.channels;
}

INLINE Floats vector_at(Sizes sizes, global const void* input, Cell cell, int channel) {
  if (channel >= INPUT.channels) return 0;
  return load_piece(INPUT, input, offset_of(INPUT, cell, channel));
}

INLINE void accumulate(int how, Floats* own, Floats* lost, Floats term) {
  if (how == ADD && !HELD) {
    ADD_COMPENSATED(Floats, *own, *lost, term)
  } else {
    *own = JOINED(how, *own, term);
  }
}

INLINE Floats exponential(Floats x) {
  if (ON_CPU) return power_of_two(x * M_LOG2E_F);
  return APPROXIMATE ? native_exp(x) : exp(x);
}

#define PUT(real)                                                                                 \
  if (owned && channel < OUTPUT.stored_channels) {                                                \
    put_piece(sizes, OUTPUT_DATA, cell, channel, real, (Overflow){first_overflow, layer_number}); \
  }

// A reduction's one channel, and its padding.
#define PUT_ONLY(real)                                                        \
  for (int channel = MEMBER * VECTOR_WIDTH; channel < OUTPUT.stored_channels; \
       channel += ROW_GROUP * VECTOR_WIDTH)                                   \
  PUT((Floats)(real))

typedef float Board[GROUP_SIZE];

kernel WORK_GROUP(GROUP_SIZE) void rows(LAYER_PARAMETERS, global const Floats* parameters) {
  LOCAL(Board, boards);
  local float* board = *boards;
  const Sizes sizes = table.at;
  FOR_OWN_ROWS(row, owned, cell_count(OUTPUT, images, 1)) {
    const Cell cell = {0, 0, row};  // Offsets are linear in x, across rows and images too.
    Floats held[HELD + 1];
    UNROLL for (int turn = 0; turn < HELD; ++turn) {
      held[turn] = vector_at(sizes, input, cell, (turn * ROW_GROUP + MEMBER) * VECTOR_WIDTH);
    }

    if (OPERATION == LAYER_NORM) {
      REDUCE(total, ADD, x)
      const float mean = CENTRED ? total / INPUT.channels : 0;
      REDUCE(squares, ADD, (x - mean) * (x - mean))
      const float factor = NORM_FACTOR(squares / INPUT.channels + EPSILON);
      global const Floats* bias = parameters + OUTPUT_VECTORS;
      FOR_OWN_VECTORS(PUT((x - mean) * factor * parameters[channel / VECTOR_WIDTH] +
                          bias[channel / VECTOR_WIDTH]))
    } else if (OPERATION == SOFTMAX || OPERATION == LOG_SOFTMAX || OPERATION == LOG_SUM_EXP) {
      REDUCE(largest, LARGEST, x)
      REDUCE(total, ADD, exponential(x - largest))
      const float factor = 1 / total, logarithm = log(total);
      if (OPERATION == LOG_SUM_EXP) {
        PUT_ONLY(isinf(largest) ? largest : largest + logarithm)
      } else {
        FOR_OWN_VECTORS(
            PUT(OPERATION == SOFTMAX ? exponential(x - largest) * factor : x - largest - logarithm))
      }
    } else if (OPERATION == FIRST_MAX || OPERATION == LAST_MAX) {
      const int order = OPERATION == LAST_MAX ? 1 : -1;
      REDUCE(largest, LARGEST, x)
      REDUCE(best, LARGEST,
             (x == largest || isnan(x) ? WIDE(convert_float)(order * (channel + lane_numbers()))
                                       : (Floats)-INFINITY))
      PUT_ONLY(converted_one(F32, OUTPUT.element, fabs(best)))
    } else {
      const int how = OPERATION == PRODUCT ? MULTIPLY : OPERATION == MAX ? LARGEST : ADD;
      REDUCE(total, how, OPERATION == LENGTH ? x * x : x)
      PUT_ONLY(OPERATION == MEAN     ? divided(total, INPUT.channels)
               : OPERATION == LENGTH ? square_root(total)
                                     : (Floats)total)
    }
  }
}
