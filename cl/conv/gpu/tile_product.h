// The portable GPU matrix product: a convolution's rows (window positions) times its weights.
// A work-group owns TILE_ROWS x TILE_COLUMNS sums and stages both operands in local memory, DEPTH
// channels at a time. A work-item owns ITEM_ROWS x ITEM_COLUMNS of them, as 4x4 blocks spread over
// the tile. Weights are [column tile][tap][stored input channel][TILE_COLUMNS].
#include "conv/convolution.h"

#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define TILE_ITEMS (ITEMS_ACROSS * ITEMS_DOWN)
#define ITEM_VECTORS (ITEM_COLUMNS / 4)

// A quad is four channels of one row. Each work-item fetches the same quad of several rows.
#define STEP_QUADS (DEPTH / 4)
#define ROW_FETCHES DIVIDE_UP(TILE_ROWS* STEP_QUADS, TILE_ITEMS)
#define WEIGHT_FETCHES DIVIDE_UP(DEPTH* TILE_COLUMNS / 4, TILE_ITEMS)

typedef struct {
  Sums rows[DEPTH][TILE_ROWS / 4 + 1];  // Transposed; the spare vector spreads it over the banks.
  Sums weights[DEPTH * TILE_COLUMNS / 4];
} Stage;

typedef struct {
  Sums rows[ROW_FETCHES];
  Sums weights[WEIGHT_FETCHES];
} Fetched;

// What a work-group multiplies.
typedef struct {
  Buffers buffers;
  bool has_prologue;
  global const void* weights;
  uint first_row;
  int column_tile, images;
  int slice, slices;  // It takes one of several equal parts of the channel sum.
} Product;

INLINE int item_row(int row) {
  return (row / 4 * ITEMS_DOWN + get_local_id(0) / ITEMS_ACROSS) * 4 + row % 4;
}

INLINE int item_column(int vector) {
  return (vector * ITEMS_ACROSS + get_local_id(0) % ITEMS_ACROSS) * 4;
}

// Rows count the corners of each output cell in turn.
INLINE Cell position_of(Convolution layer, uint row) {
  const Cell cell = cell_at(layer.output, row / corner_count(layer), IMAGE_GROUP);
  return corner_of(layer, cell, row % corner_count(layer));
}

// Where a quad of the channel sum lies. Sums run over `taps`, then channels.
typedef struct {
  int tap_y, tap_x, channel;
  bool exists;
} Quad;

INLINE Quad find_quad(Convolution layer, Taps taps, int step_number, uint quad_in_step) {
  const uint quads = layer.input.stored_channels / 4;
  // Where steps fill a tap exactly, all of this but the last term is the same for every item.
  const bool whole = quads % STEP_QUADS == 0;
  const uint index = step_number * STEP_QUADS + (whole ? 0 : quad_in_step);
  const uint tap = layer.window.height * layer.window.width == 1 && whole ? 0 : index / quads;
  const Quad four = {taps.top + tap / taps.width, taps.left + tap % taps.width,
                     (index - tap * quads + (whole ? quad_in_step : 0)) * 4,
                     whole || tap < taps.height * taps.width};
  return four;
}

INLINE void fetch(Sizes sizes, Fetched* fetched, Convolution layer, Product product, Taps taps,
                  const Cell positions[ROW_FETCHES], int step_number) {
  const uint item = get_local_id(0);
  const Quad four = find_quad(layer, taps, step_number, item % STEP_QUADS);
  UNROLL for (int index = 0; index < ROW_FETCHES; ++index) {
    const Cell cell = under_tap(layer.window, positions[index], four.tap_y, four.tap_x);
    Sums values = (Sum)layer.input.zero_point;
    if (four.exists && contains(layer.input, cell.y, cell.x)) {
      values = load_input(layer.input, product.buffers.tensors[0],
                          offset_of(layer.input, cell, four.channel));
      if (product.has_prologue) PROLOGUE(values, product.buffers, cell, four.channel)
    }
    fetched->rows[index] = values;
  }
  UNROLL for (int index = 0; index < WEIGHT_FETCHES; ++index) {
    const uint vector = (item + index * TILE_ITEMS) % (DEPTH * TILE_COLUMNS / 4);
    const Quad source = find_quad(layer, taps, step_number, vector / TILE_COLUMNS);
    const uint tap =
        (product.column_tile * layer.window.height + source.tap_y) * layer.window.width +
        source.tap_x;
    const uint offset = (tap * layer.input.stored_channels + source.channel) * TILE_COLUMNS +
                        vector % TILE_COLUMNS * 4;
    fetched->weights[index] =
        source.exists ? load_weights(layer.input, product.weights, offset) : (Sums)0;
  }
}

INLINE void stage_fetched(local Stage* stage, const Fetched* fetched) {
  const uint item = get_local_id(0);
  UNROLL for (int index = 0; index < ROW_FETCHES; ++index) {
    const uint row = (item + index * TILE_ITEMS) / STEP_QUADS;
    const uint depth = item % STEP_QUADS * 4;
    if (TILE_ROWS * STEP_QUADS % TILE_ITEMS != 0 && row >= TILE_ROWS) break;
    ((local Sum*)stage->rows[depth])[row] = fetched->rows[index].x;
    ((local Sum*)stage->rows[depth + 1])[row] = fetched->rows[index].y;
    ((local Sum*)stage->rows[depth + 2])[row] = fetched->rows[index].z;
    ((local Sum*)stage->rows[depth + 3])[row] = fetched->rows[index].w;
  }
  UNROLL for (int index = 0; index < WEIGHT_FETCHES; ++index) {
    const uint vector = item + index * TILE_ITEMS;
    if (DEPTH * TILE_COLUMNS / 4 % TILE_ITEMS != 0 && vector >= DEPTH * TILE_COLUMNS / 4) break;
    stage->weights[vector] = fetched->weights[index];
  }
}

INLINE void multiply_stage(Sums sums[ITEM_ROWS][ITEM_VECTORS], local const Stage* stage) {
  UNROLL for (int depth = 0; depth < DEPTH; ++depth) {
    UNROLL for (int row = 0; row < ITEM_ROWS; row += 4) {
      const Sums values = stage->rows[depth][item_row(row) / 4];
      UNROLL for (int vector = 0; vector < ITEM_VECTORS; ++vector) {
        const Sums weights = stage->weights[depth * (TILE_COLUMNS / 4) + item_column(vector) / 4];
        sums[row][vector] = MULTIPLY_ADD((Sums)values.x, weights, sums[row][vector]);
        sums[row + 1][vector] = MULTIPLY_ADD((Sums)values.y, weights, sums[row + 1][vector]);
        sums[row + 2][vector] = MULTIPLY_ADD((Sums)values.z, weights, sums[row + 2][vector]);
        sums[row + 3][vector] = MULTIPLY_ADD((Sums)values.w, weights, sums[row + 3][vector]);
      }
    }
  }
}

INLINE void multiply_tile(Sizes sizes, Sums sums[ITEM_ROWS][ITEM_VECTORS], Convolution layer,
                          Product product, local Stage stages[2]) {
  Cell positions[ROW_FETCHES];
  UNROLL for (int index = 0; index < ROW_FETCHES; ++index) {
    const uint row = (get_local_id(0) + index * TILE_ITEMS) / STEP_QUADS;
    positions[index] = position_of(layer, product.first_row + row);
    // Rows past the last image read it again; their sums are dropped.
    positions[index].image = min(positions[index].image, product.images - 1);
  }
  const Taps taps = IMAGE_GROUP == TILE_ROWS
                        ? taps_of_pixel(layer, position_of(layer, product.first_row))
                        : all_taps(layer.window);
  const int steps = DIVIDE_UP(taps.height * taps.width * layer.input.stored_channels, DEPTH);
  const int first = steps * product.slice / product.slices;
  const int end = steps * (product.slice + 1) / product.slices;

  UNROLL for (int row = 0; row < ITEM_ROWS; ++row) {
    UNROLL for (int vector = 0; vector < ITEM_VECTORS; ++vector) sums[row][vector] = 0;
  }
  Fetched fetched;
  if (first < end) fetch(sizes, &fetched, layer, product, taps, positions, first);
#pragma unroll 1
  for (int step_number = first; step_number < end; ++step_number) {
    local Stage* stage = &stages[step_number & 1];
    stage_fetched(stage, &fetched);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (step_number + 1 < end)
      fetch(sizes, &fetched, layer, product, taps, positions, step_number + 1);
    multiply_stage(sums, stage);
  }
}
