// Convolutions and products in fp16 and int8, on any matrix unit. Channels-last in and out.
// A work-group owns one tile of unit_tile.h, whose rows are those of window_rows.h.
// Weights are [sheet][tile of channels][chunk], and then as a Stage has them.
//
// SHEET_CELLS      for a product, the cells of one matrix, which has weights of its own; or else 0
// SKIP_PADDING     a tile is one pixel of many images, and skips the taps in the padding
// CORNERS          4 in a pooled layer, where so many fragments are the corners of the same cells
// SAME_CELLS       each output cell reads just the input cell of its own number
// SUMS_IN_RUNS     the unit sums in halves for a while
// FIRST_INPUT(c)   where the tile that starts at channel c reads
// RESIDUAL_INPUT   unless it is 0, an input of the output's shape, which is the tensor RESIDUAL
#include "conv/gpu/unit_tile.h"
#include "conv/gpu/window_rows.h"

#define IMAGE_GROUP 1
#define PARTIAL_COLUMNS LAYER.output.stored_channels
#include "conv/gpu/slices.h"

#define CHANNEL_TILES DIVIDE_UP((uint)LAYER.output.stored_channels, TILE_CHANNELS)
#define STAGE_BYTES (DEPTH * 64)
// The first and the last row are there only as neighbours.
#define OWN_CELLS (TILE_CELLS / CORNERS - (ROW_TAPS - 1))
// A stage of three taps is long enough to pay for a second barrier, and too large to have twice.
#define STAGES (ROW_TAPS > 1 ? 1 : 2)
#define ROW_FETCHES DIVIDE_UP(TILE_CELLS* CHUNK_PIECES, TILE_ITEMS)
#define WEIGHT_FETCHES DIVIDE_UP(STAGE_WEIGHTS, TILE_ITEMS)
#define ITEM_VECTORS (ITEM_CHANNELS / VECTOR_WIDTH)

// What a work-group multiplies.
typedef struct {
  Buffers buffers;
  global const uint4* weights;
  uint first_cell, last_cell;
  int first_channel, slice;
  Span span;
  int first_stage, end_stage;
} Tile;

// Each work-item fetches the same piece of several rows.
typedef struct {
  uint4 values[DEPTH][ROW_FETCHES];
  uint4 weights[WEIGHT_FETCHES];
} Fetched;

INLINE uint output_pixels(Sizes sizes) { return LAYER.output.height * LAYER.output.width; }

// As cell_at() counts. Rows past the end repeat the last cell, and so store again what it stores.
// That keeps branches out of the epilogue, whose loads can then all be in flight at once.
INLINE uint cell_number(Sizes sizes, Tile tile, uint row) {
  const uint own = row / (CORNERS * UNIT_CELLS) * UNIT_CELLS + row % UNIT_CELLS;
  const uint step_size = SKIP_PADDING ? output_pixels(sizes) : 1;
  return min(tile.first_cell + (ROW_TAPS > 1 ? min(own, (uint)OWN_CELLS - 1) : own) * step_size,
             tile.last_cell);
}

INLINE Row tile_row(Sizes sizes, Tile tile, uint row) {
  const uint number = ROW_TAPS > 1 ? min(max(tile.first_cell + row, 1u) - 1, tile.last_cell)
                                   : cell_number(sizes, tile, row);
  // Saves the divisions, which are slow for open sizes.
  if (SAME_CELLS && !HAS_PROLOGUE) return row_at(sizes, (Cell){0, 0, number});
  return row_at(sizes,
                corner_of(LAYER, cell_at(LAYER.output, number, 1), row / UNIT_CELLS % CORNERS));
}

INLINE Tile own_tile(Sizes sizes, Buffers buffers, global const uint4* weights, int images) {
  const uint group = get_group_id(0);
  const uint channel_tile = group / SLICES % CHANNEL_TILES;
  const uint cell_tile = group / SLICES / CHANNEL_TILES;
  const uint pixels = output_pixels(sizes);
  Tile tile = {buffers,
               weights,
               cell_tile * OWN_CELLS,
               images * pixels - 1,
               channel_tile * TILE_CHANNELS,
               group % SLICES,
               {all_taps(LAYER.window), FIRST_INPUT(channel_tile * TILE_CHANNELS)}};
  if (ROW_TAPS > 1) tile.span.taps = (Taps){0, 1, LAYER.window.height, 1};
  const uint tile_weights = DIVIDE_UP(row_bytes(sizes, tile.span), STAGE_BYTES) * STAGE_WEIGHTS;
  tile.weights += channel_tile * tile_weights;
  if (SHEET_CELLS > 0) {
    const uint sheet_tiles = DIVIDE_UP(max(SHEET_CELLS, 1), TILE_CELLS);
    const uint sheet = cell_tile / sheet_tiles;
    tile.first_cell = sheet * SHEET_CELLS + cell_tile % sheet_tiles * TILE_CELLS;
    tile.last_cell = (sheet + 1) * SHEET_CELLS - 1;
    tile.weights += sheet * CHANNEL_TILES * tile_weights;
  }
  if (SKIP_PADDING) {
    tile.first_cell = cell_tile / pixels * TILE_CELLS * pixels + cell_tile % pixels;
    tile.last_cell = (images - 1) * pixels + cell_tile % pixels;
    tile.span.taps = taps_of_pixel(LAYER, cell_at(LAYER.output, cell_tile % pixels, 1));
  }
  const uint stages = DIVIDE_UP(row_bytes(sizes, tile.span), STAGE_BYTES);
  tile.first_stage = stages * tile.slice / SLICES;
  tile.end_stage = stages * (tile.slice + 1) / SLICES;
  return tile;
}

INLINE void find_places(Sizes sizes, Place places[PIECE_GRAINS], Tile tile, uint chunk,
                        uint piece) {
  FOR(grain, PIECE_GRAINS) {
    places[grain] = place_at(sizes, tile.span, 64 * chunk, 16 * piece + grain * GRAIN, STAGE_BYTES);
  }
}

INLINE global const uint4* weights_of_chunk(Sizes sizes, Tile tile, uint chunk) {
  if (SKIP_PADDING) {
    const Taps taps = tile.span.taps;
    const uint tap = 64 * chunk / PIXEL_BYTES;
    const uint among_all =
        (taps.top + tap / taps.width) * LAYER.window.width + taps.left + tap % taps.width;
    chunk += (among_all - tap) * (PIXEL_BYTES / 64);
  }
  return tile.weights + chunk * ROW_TAPS * CHUNK_WEIGHTS;
}

INLINE bool has_weights(int fetch_number) {
  return (fetch_number + 1) * TILE_ITEMS <= STAGE_WEIGHTS ||
         fetch_number * TILE_ITEMS + get_local_id(0) < STAGE_WEIGHTS;
}

INLINE void fetch(Sizes sizes, Fetched* fetched, Tile tile, const Row rows[ROW_FETCHES],
                  uint stage_number) {
  const uint item = get_local_id(0);
  FOR(chunk, DEPTH) {
    Place places[PIECE_GRAINS];
    find_places(sizes, places, tile, stage_number * DEPTH + chunk, item % CHUNK_PIECES);
    FOR(index, ROW_FETCHES) {
      fetched->values[chunk][index] =
          load_piece(sizes, tile.buffers.tensors[0], rows[index], places);
    }
  }
  global const uint4* weights = weights_of_chunk(sizes, tile, stage_number * DEPTH);
  FOR(index, WEIGHT_FETCHES) {
    fetched->weights[index] = has_weights(index) ? (weights + item)[index * TILE_ITEMS] : (uint4)0;
  }
}

INLINE void stage_fetched(Sizes sizes, local Stage* stage, const Fetched* fetched, Tile tile,
                          const Row rows[ROW_FETCHES], uint stage_number) {
  const uint item = get_local_id(0);
  FOR(chunk, DEPTH) {
    Place places[PIECE_GRAINS];
    find_places(sizes, places, tile, stage_number * DEPTH + chunk, item % CHUNK_PIECES);
    FOR(index, ROW_FETCHES) {
      if (TILE_ITEMS > TILE_CELLS * CHUNK_PIECES && item >= TILE_CELLS * CHUNK_PIECES) continue;
      const uint4 piece = after_prologue(sizes, tile.buffers, rows[index], places[0],
                                         fetched->values[chunk][index]);
      (stage->values[chunk] +
       value_place(item / CHUNK_PIECES, item % CHUNK_PIECES))[index * TILE_ITEMS] =
          piece ^ EACH_BYTE(VALUE_FLIP);
    }
  }
  FOR(index, WEIGHT_FETCHES) {
    if (has_weights(index)) (stage->weights + item)[index * TILE_ITEMS] = fetched->weights[index];
  }
}

INLINE void find_neighbours(Sizes sizes, Neighbours neighbours, Tile tile, local Stage* stage) {
  FOR(fragment, CELL_FRAGMENTS) {
    const uint number = cell_number(
        sizes, tile, first_warp_row() + fragment * UNIT_CELLS + VALUE_CELL(unit_lane()));
    FOR(tap, ROW_TAPS) {
      const bool exists = number % LAYER.output.width + tap - 1 < (uint)LAYER.output.width;
      neighbours[tap][fragment] =
          value_place(exists ? number - tile.first_cell + tap : PADDING_ROW, first_own_piece());
    }
  }
  if (get_local_id(0) >= CHUNK_PIECES) return;
  FOR(chunk, DEPTH) {
    stage->values[chunk][PADDING_ROW * CHUNK_PIECES + get_local_id(0)] =
        EACH_BYTE((uint)LAYER.input.zero_point);
  }
}

INLINE void multiply_tile(Sizes sizes, TileSums* sums, Tile tile, local Stage stages[STAGES]) {
  Row rows[ROW_FETCHES];
  FOR(index, ROW_FETCHES) {
    rows[index] =
        tile_row(sizes, tile, ((uint)get_local_id(0) + index * TILE_ITEMS) / CHUNK_PIECES);
  }
  Neighbours neighbours;
#if ROW_TAPS > 1
  find_neighbours(sizes, neighbours, tile, stages);
#endif
  clear_sums(sums);
  Fetched fetched;
  if (tile.first_stage < tile.end_stage) fetch(sizes, &fetched, tile, rows, tile.first_stage);
#pragma unroll 1
  for (int number = tile.first_stage; number < tile.end_stage; ++number) {
    local Stage* stage = &stages[number & (STAGES - 1)];
    stage_fetched(sizes, stage, &fetched, tile, rows, number);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (number + 1 < tile.end_stage) fetch(sizes, &fetched, tile, rows, number + 1);
    FOR(chunk, DEPTH) FOR(tap, ROW_TAPS) FOR(turn, TURNS) {
      multiply_turn(sums, stage, neighbours, chunk, tap, turn);
    }
    if (STAGES == 1) barrier(CLK_LOCAL_MEM_FENCE);
  }
  take_out_zero_points(sums, (tile.end_stage - tile.first_stage) * STAGE_BYTES);
}

#if SUMS_IN_RUNS
// One of a work-item's sums, in floats. Each lane of such a unit multiplies whole rows.
INLINE float sum_in_floats(Sizes sizes, Tile tile, int channel, int cell) {
  const Row row = tile_row(sizes, tile, item_row(cell));
  float sum = 0;
#pragma unroll 1
  for (uint number = tile.first_stage * DEPTH * CHUNK_PIECES;
       number < tile.end_stage * DEPTH * CHUNK_PIECES; ++number) {
    const uint chunk = number / CHUNK_PIECES, piece = number % CHUNK_PIECES;
    Place places[PIECE_GRAINS];
    find_places(sizes, places, tile, chunk, piece);
    const uint4 values = after_prologue(sizes, tile.buffers, row, places[0],
                                        load_piece(sizes, tile.buffers.tensors[0], row, places));
    const uint4 weights = weights_of_chunk(sizes, tile, chunk)[weight_place(channel, piece)];
    const float8 products =
        vloada_half8(0, (const half*)&values) * vloada_half8(0, (const half*)&weights);
    const float4 pairs = products.lo + products.hi;
    sum += pairs.x + pairs.y + pairs.z + pairs.w;
  }
  return sum;
}

// A run may pass the largest half although its whole sum does not.
INLINE void redo_overflowed_sums(Sizes sizes, TileSums* sums, Tile tile) {
  float total = 0;
  FOR(channel, ITEM_CHANNELS) FOR(cell, ITEM_CELLS) total += SUM_AT(sums, channel, cell);
  if (isfinite(total)) return;
#pragma unroll 1
  for (int index = 0; index < ITEM_CHANNELS * ITEM_CELLS; ++index) {
    const float redone = sum_in_floats(sizes, tile, index / ITEM_CELLS, index % ITEM_CELLS);
    FOR(channel, ITEM_CHANNELS) FOR(cell, ITEM_CELLS) {
      const float sum = SUM_AT(sums, channel, cell);
      SUM_AT(sums, channel, cell) =
          index == channel * ITEM_CELLS + cell && !isfinite(sum) ? redone : sum;
    }
  }
}
#endif

INLINE Sums vector_of(TileSums* sums, int vector, int cell) {
  Sum lanes[VECTOR_WIDTH];
  FOR(lane, VECTOR_WIDTH) lanes[lane] = SUM_AT(sums, vector * VECTOR_WIDTH + lane, cell);
  return WIDE(vload)(0, lanes);
}

INLINE bool is_stored(Sizes sizes, int channel) {
  return LAYER.output.stored_channels % TILE_CHANNELS == 0 ||
         channel < LAYER.output.stored_channels;
}

INLINE void store_partial_sums(Sizes sizes, TileSums* sums, Tile tile, global Sums* partial_sums) {
  FOR(vector, ITEM_VECTORS) {
    const int channel = tile.first_channel + item_channel(vector);
    if (!is_stored(sizes, channel)) continue;
    FOR(cell, ITEM_CELLS) {
      const uint row =
          cell_number(sizes, tile, item_row(cell)) * CORNERS + cell / LANE_CELLS % CORNERS;
      partial_sums[partial_at(sizes, row, tile.slice, channel)] = vector_of(sums, vector, cell);
    }
  }
}

INLINE void finish_tile(Sizes sizes, TileSums* sums, Tile tile) {
  Floats largest = 0;
  FOR(vector, ITEM_VECTORS) {
    const int channel = tile.first_channel + item_channel(vector);
    if (!is_stored(sizes, channel)) continue;
    const ChannelParameters own = load_parameters(LAYER, tile.buffers.parameters, channel);
    FOR(cell, ITEM_CELLS) {
      if (cell / LANE_CELLS % CORNERS != 0) continue;
      Sums best = vector_of(sums, vector, cell);
      FOR(corner, CORNERS - 1) {
        best = POOLED(best, vector_of(sums, vector, cell + (corner + 1) * LANE_CELLS));
      }
      const uint number = cell_number(sizes, tile, item_row(cell));
      Buffers buffers = tile.buffers;
#if RESIDUAL_INPUT
      buffers.at_cell = RESIDUAL_INPUT;
      buffers.tensors[RESIDUAL_INPUT] = (global const uchar*)buffers.tensors[RESIDUAL_INPUT] +
                                        number * RESIDUAL.pitch * element_size(RESIDUAL.element);
#endif
      const Cell place = cell_at(LAYER.output, number, 1);
      Floats values = add_bias(own, best);
      EPILOGUE(values, buffers, place, channel)
      const uint offset = number * LAYER.output.pitch + channel;
      if (LAYER.output.element == U8) {
        store_bytes(
            buffers.output, offset,
            fmin(fmax(values, clamp(LAYER.low, 0.0f, 255.0f)), clamp(LAYER.high, 0.0f, 255.0f)));
        continue;
      }
      values = clamp_to(values, LAYER.low, LAYER.high);
      // Zero times an infinity is NaN, which fmax() passes over.
      largest = fmax(largest, fabs(fast_fma(values, (Floats)0, values)));
      store_unchecked(LAYER.output.element, buffers.output, offset, values);
    }
  }
  if (LAYER.low < -LARGEST_HALF || LAYER.high > LARGEST_HALF)
    check_range(LAYER.output.element, largest, tile.buffers.overflow);
}

kernel WORK_GROUP(TILE_ITEMS)
UNIT_ATTRIBUTES
void convolve(CONVOLUTION_PARAMETERS, global const uint4* restrict weights,
              global Sums* restrict partial_sums) {
  local Stage stages[STAGES];
  const Sizes sizes = table.at;
  const Tile tile = own_tile(sizes, BUFFERS, weights, images);
  TileSums sums;
  multiply_tile(sizes, &sums, tile, stages);
#if SUMS_IN_RUNS
  redo_overflowed_sums(sizes, &sums, tile);
#endif
  if (SLICES > 1) {
    store_partial_sums(sizes, &sums, tile, partial_sums);
  } else {
    finish_tile(sizes, &sums, tile);
  }
}
