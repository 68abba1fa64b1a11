// Convolution on a CPU as a matrix product whose rows, the windows, are first copied out as the
// instructions take them. Channels-last in and out. A word is 32 bits of a row, and weights are
// [panel][word][PANEL_WIDTH].
//
// A block of tiles passes over one stage of panels after another, and meanwhile fetches the next.
// A pass is a tile at one corner of the pool.
//
// WIDENED              bytes become shorts. Otherwise values are copied as they are
// PIECE, TAP_CHANNELS  the channels that one copy takes, and that a tap takes up in a row
// RUN, RUNS            words in one turn of the inner loop, and such runs in a row
// ROW_BYTES            from one row to the next, with room for a last piece to overshoot
// STAGE_PANELS         a stage's size
#include "conv/cpu/amx.h"
#include "conv/cpu/tile.h"
#include "conv/cpu/x86.h"

#define RUN_BYTES (4 * RUN)
#define PASS_BYTES ((size_t)ROWS * ROW_BYTES)
#define PANEL_BYTES ((size_t)RUNS * PANEL_WIDTH * RUN_BYTES)
#define FETCHES DIVIDE_UP(PANEL_WIDTH* RUN_BYTES, 4 * CACHE_LINE)  // Four passes fetch a stage.

typedef struct {
  uchar bytes[PIECE * OPERAND_BYTES];
} Piece;

INLINE void copy_piece(global uchar* to, Bytes from) {
#if WIDENED
  typedef JOIN(short, PIECE) __attribute__((aligned(2))) Shorts;
  *(global Shorts*)to = JOIN(convert_short, PIECE)(*(global const JOIN(uchar, PIECE)*)from);
#else
  *(global Piece*)to = *(global const Piece*)from;
#endif
}

INLINE void copy_window(Sizes sizes, global uchar* row, Buffers buffers, Bytes padding,
                        Cell position) {
  // Its weights are zero, but what follows the last tap could be a NaN.
  if (!INTEGER) ((global JOIN(uint, RUN)*)row)[RUNS - 1] = 0;
  const long pixel_bytes = LAYER.input.pitch * INPUT_BYTES;
  NO_UNROLL for (int y = 0; y < LAYER.window.height; ++y) {
    Cell cell = under_tap(LAYER.window, position, y, 0);
    Bytes line = pixel_at(LAYER.input, buffers.tensors[0], (Cell){cell.image, cell.y, 0});
    const uint width = contains(LAYER.input, cell.y, 0) ? LAYER.input.width : 0;
    NO_UNROLL for (int x = 0; x < LAYER.window.width; ++x, cell.x += LAYER.window.dilation_x) {
      const bool inside = (uint)cell.x < width;
      Bytes pixel = inside ? line + cell.x * pixel_bytes : padding;
      NO_UNROLL for (int channel = 0; channel < TAP_CHANNELS; channel += PIECE) {
        if (HAS_PROLOGUE && inside) {
          store(LAYER.input.element, row, channel,
                WIDE(convert_float)(read_input(sizes, LAYER, buffers, cell, channel)),
                buffers.overflow);
        } else {
          copy_piece(row + channel * OPERAND_BYTES, pixel + channel * INPUT_BYTES);
        }
      }
      row += TAP_CHANNELS * OPERAND_BYTES;
    }
  }
}

#if INTEGER
#define DOT dot_shorts
#else
#define DOT fast_fma
#endif

// The loads are volatile, or the compiler would make them early and spill sums to hold them.
INLINE void add_word(TileSums sums, const Bytes rows[ROWS], size_t word,
                     global const volatile Sums* panel) {
  Sums weights[VECTORS];
  UNROLL for (int vector = 0; vector < VECTORS; ++vector) weights[vector] = panel[vector];
  FOR_TILE(row, vector) {
    const Sum values = ((global const Sum*)rows[row])[word];
    sums[row][vector] = DOT((Sums)values, weights[vector], sums[row][vector]);
  }
}

// Returns how far the fetching has come.
INLINE Bytes multiply(Sizes sizes, TileSums sums, Bytes pass, global const Sums* panel, Bytes ahead,
                      long stride) {
#if AMX
  clear_tiles();
#else
  Bytes rows[ROWS];
  UNROLL for (int row = 0; row < ROWS; ++row) rows[row] = pass + row * ROW_BYTES;
  FOR_TILE(row, vector) sums[row][vector] = 0;
#endif
  NO_UNROLL for (size_t first = 0; first < (uint)RUNS * RUN; first += RUN, panel += RUN * VECTORS) {
    UNROLL for (int fetch = 0; fetch < FETCHES; ++fetch, ahead += stride) FETCH_LATER(ahead);
#if AMX
    multiply_tiles(pass + 4 * first, ROW_BYTES, (Bytes)panel);
#else
    UNROLL for (int word = 0; word < RUN; ++word)
        add_word(sums, rows, first + word, panel + word * VECTORS);
#endif
  }
#if AMX
  store_tiles(sums);
#endif
  return ahead;
}

INLINE void run_stage(Sizes sizes, const Job* job, Buffers buffers, const Tile* block, int tiles,
                      int first_channel) {
  const int corners = corner_count(LAYER);
  const int end_channel = min(first_channel + STAGE_PANELS * PANEL_WIDTH, END_CHANNEL(job));
  Bytes stage = job->weights + first_channel / PANEL_WIDTH * PANEL_BYTES;
  Bytes ahead = stage + DIVIDE_UP(end_channel - first_channel, PANEL_WIDTH) * PANEL_BYTES;
  const int stride = min(PANEL_WIDTH * RUN_BYTES / FETCHES / (tiles * corners), CACHE_LINE);

  for (int tile = 0; tile < tiles; ++tile) {
    Bytes rows = job->scratch + tile * corners * PASS_BYTES;
    global const Sums* panel = (global const Sums*)stage;
    for (int channel = first_channel; channel < end_channel; channel += PANEL_WIDTH) {
      fetch_residual(sizes, block + tile, channel);
      TileSums sums;
      ahead = multiply(sizes, sums, rows, panel, ahead, stride);
      NO_UNROLL for (int corner = 1; corner < corners; ++corner) {
        TileSums next;
        ahead = multiply(sizes, next, rows + corner * PASS_BYTES, panel, ahead, stride);
        FOR_TILE(row, vector) sums[row][vector] = POOLED(sums[row][vector], next[row][vector]);
      }
      finish_tile(sizes, buffers, block + tile, channel, sums);
      panel += (size_t)RUNS * RUN * VECTORS;
    }
  }
}

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  const int corners = corner_count(LAYER);
  Tile block[MOST_TILES];
#if AMX
  acquire_tiles();
#endif
  for (int first = job->first; first < job->end; first += BLOCK_TILES * ROWS) {
    const int count = min(BLOCK_TILES * ROWS, job->end - first);
    const int tiles = DIVIDE_UP(count, ROWS);
    find_tiles(sizes, block, buffers, first, count, 1, job->images);
    for (int pass = 0; pass < tiles * corners; ++pass) {
      NO_UNROLL for (int row = 0; row < ROWS; ++row) {
        copy_window(sizes, job->scratch + pass * PASS_BYTES + row * ROW_BYTES, buffers,
                    job->padding,
                    corner_of(LAYER, block[pass / corners].cells[row], pass % corners));
      }
    }
    for (int channel = job->first_channel; channel < END_CHANNEL(job);
         channel += STAGE_PANELS * PANEL_WIDTH)
      run_stage(sizes, job, buffers, block, tiles, channel);
  }
#if AMX
  release_tiles();
#endif
}
