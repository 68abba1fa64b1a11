// Direct convolution on a CPU, as a matrix product whose rows are reached through pointers.
// Channels-last in and out. Weights are [panel][tap][step][PANEL_WIDTH][STEP_CHANNELS].
// A job is BLOCK_TILES tiles of ROWS cells, by SLICE_PANELS panels of output channels. One tile by
// one panel is summed in registers. With a prologue, a job first copies its rows through that.
#include "conv/convolution.h"
#include "conv/cpu/cpu.h"
#include "conv/cpu/x86.h"

#define STEPS DIVIDE_UP(LAYER.input.channels, STEP_CHANNELS)
#define STEP_BYTES (PANEL_WIDTH * STEP_CHANNELS * element_size(LAYER.input.element))

#define PIXEL_BYTES (LAYER.input.stored_channels * element_size(LAYER.input.element))
#define TAP_BYTES ((size_t)STEPS * STEP_BYTES)

// A job passes over a panel once for each of its tiles and corners. With few passes, reading the
// weights takes as long as using them. Then they are STREAMED: all passes use one tap's weights
// while those are in cache, and each fetches a share of the next tap's.
#define PASSES (BLOCK_TILES * CORNERS)
#define FEW_PASSES 8
#define STREAMED (PASSES > 1 && PASSES <= FEW_PASSES && STEPS >= 16)
#define STREAMED_TAPS (STREAMED ? TAPS - 1 : 0)
#define SHARE_BYTES (STEP_BYTES / PASSES)

typedef global const uchar* Bytes;

#if STEP_CHANNELS > 1
typedef Ints Operand;
#define DOT dot_words
INLINE Operand broadcast(Bytes pixel, int step) { return ((global const int*)pixel)[step]; }
INLINE Operand weights_at(Bytes step, int vector) { return ((global const Ints*)step)[vector]; }
#else
typedef Sums Operand;
#define DOT MULTIPLY_ADD
INLINE Operand broadcast(Bytes pixel, int step) {
  return INTEGER ? (Sum)pixel[step] : (Sum)load_one(LAYER.input.element, pixel, step);
}
INLINE Operand weights_at(Bytes step, int vector) {
  return load_weights(LAYER.input, step, vector * VECTOR_WIDTH);
}
#endif

// Where each row of a tile finds its channels for each tap, and whether the tap adds anything.
typedef struct {
  Bytes pixels[TAPS][ROWS];
  bool needed[TAPS];
} Sources;

INLINE Cell cell_under(Cell output, int corner, int tap) {
  return under_tap(LAYER.window, corner_of(LAYER, output, corner), tap / LAYER.window.width,
                   tap % LAYER.window.width);
}

INLINE void find_sources(Sources* sources, Bytes input, Bytes padding, const Cell cells[ROWS],
                         int corner, int images) {
  for (int tap = 0; tap < TAPS; ++tap) {
    bool needed = LAYER.input.zero_point != 0;
    UNROLL for (int row = 0; row < ROWS; ++row) {
      const Cell cell = cell_under(cells[row], corner, tap);
      const bool inside = (cell.image < images) & contains(LAYER.input, cell.y, cell.x);
      const size_t offset = offset_of(LAYER.input, cell, 0);
      sources->pixels[tap][row] =
          inside ? input + offset * element_size(LAYER.input.element) : padding;
      needed |= inside;
    }
    sources->needed[tap] = needed;
  }
}

// Points the sources at copies of their pixels that have been through the prologue.
INLINE void copy_through_prologue(Sources* sources, Buffers buffers, global uchar* copies,
                                  const Cell cells[ROWS], int corner, int images) {
  const int element = LAYER.input.element;
  for (int tap = 0; tap < TAPS; ++tap) {
    for (int row = 0; row < ROWS; ++row, copies += PIXEL_BYTES) {
      const Cell cell = cell_under(cells[row], corner, tap);
      if (cell.image >= images || !contains(LAYER.input, cell.y, cell.x)) continue;
      for (int channel = 0; channel < LAYER.input.stored_channels; channel += VECTOR_WIDTH) {
        store(element, copies, channel,
              WIDE(convert_float)(read_input(LAYER, buffers, cell, channel)), buffers.overflow);
      }
      sources->pixels[tap][row] = copies;
    }
  }
}

INLINE void fetch_share(Bytes tap_weights, int pass, int step) {
  Bytes share = tap_weights + TAP_BYTES + (pass * STEPS + step) * SHARE_BYTES;
  UNROLL for (int line = 0; line < SHARE_BYTES; line += 64) FETCH_LATER(share + line);
}

INLINE void add_tap(Sums sums[ROWS][VECTORS], const Sources* sources, Bytes panel, int tap,
                    int pass) {
  Bytes tap_weights = panel + tap * TAP_BYTES;
  if (!sources->needed[tap]) {
    for (int step = 0; STREAMED && step < STEPS; ++step) fetch_share(tap_weights, pass, step);
    return;
  }
  Bytes pixels[ROWS];
  UNROLL for (int row = 0; row < ROWS; ++row) pixels[row] = sources->pixels[tap][row];
  Bytes weights = tap_weights;

#pragma unroll 4
  for (int step = 0; step < STEPS; ++step, weights += STEP_BYTES) {
    if (STREAMED) {
      fetch_share(tap_weights, pass, step);
    } else if (STEPS >= 16) {
      UNROLL for (int line = 0; line < STEP_BYTES; line += 64) FETCH_SOON(weights + 2048 + line);
    }
    FOR_TILE(row, vector) {
      sums[row][vector] =
          DOT(broadcast(pixels[row], step), weights_at(weights, vector), sums[row][vector]);
    }
  }
}

// Sums all taps but the last of a streamed panel, for every pass.
INLINE void start_sums(Sums started[][ROWS][VECTORS], const Sources* sources, int passes,
                       Bytes panel) {
  for (int tap = 0; tap < STREAMED_TAPS; ++tap) {
#pragma unroll 1
    for (int pass = 0; pass < passes; ++pass) {
      Sums sums[ROWS][VECTORS];
      FOR_TILE(row, vector) sums[row][vector] = tap == 0 ? 0 : started[pass][row][vector];
      add_tap(sums, &sources[pass], panel, tap, pass);
      FOR_TILE(row, vector) started[pass][row][vector] = sums[row][vector];
    }
  }
}

kernel WORK_GROUP(1) void convolve(CONVOLUTION_PARAMETERS, Bytes weights, Bytes padding,
                                   global int* counter, global uchar* copies) {
  const int panels = DIVIDE_UP(LAYER.output.stored_channels, PANEL_WIDTH);
  const int slices = DIVIDE_UP(panels, SLICE_PANELS);
  const int tiles = DIVIDE_UP(cell_count(LAYER.output, images, IMAGE_GROUP), ROWS);
  const int blocks = DIVIDE_UP(tiles, BLOCK_TILES);

  FOR_DRAWN_JOBS(job, counter, blocks * slices) {
    const int first_tile = job / slices * BLOCK_TILES;
    const int block_tiles = min(BLOCK_TILES, tiles - first_tile);
    Cell cells[BLOCK_TILES][ROWS];
    Sources sources[PASSES];
    for (int tile = 0; tile < block_tiles; ++tile) {
      UNROLL for (int row = 0; row < ROWS; ++row) {
        cells[tile][row] = cell_at(LAYER.output, (first_tile + tile) * ROWS + row, IMAGE_GROUP);
      }
      for (int corner = 0; corner < CORNERS; ++corner) {
        const int pass = tile * CORNERS + corner;
        find_sources(&sources[pass], input, padding, cells[tile], corner, images);
        if (!HAS_PROLOGUE) continue;
        copy_through_prologue(
            &sources[pass], BUFFERS,
            copies + (get_global_id(0) * PASSES + pass) * TAPS * ROWS * PIXEL_BYTES, cells[tile],
            corner, images);
      }
    }

    const int first_panel = job % slices * SLICE_PANELS;
    for (int panel = first_panel; panel < min(first_panel + SLICE_PANELS, panels); ++panel) {
      Bytes own = weights + panel * TAPS * TAP_BYTES;
      Sums started[FEW_PASSES][ROWS][VECTORS];
      start_sums(started, sources, block_tiles * CORNERS, own);
      for (int tile = 0; tile < block_tiles; ++tile) {
        Sums best[ROWS][VECTORS];
#pragma unroll 1
        for (int corner = 0; corner < CORNERS; ++corner) {
          const int pass = tile * CORNERS + corner;
          Sums sums[ROWS][VECTORS];
          FOR_TILE(row, vector) sums[row][vector] = STREAMED_TAPS ? started[pass][row][vector] : 0;
          for (int tap = STREAMED_TAPS; tap < TAPS; ++tap)
            add_tap(sums, &sources[pass], own, tap, pass);
          FOR_TILE(row, vector) {
            best[row][vector] =
                corner == 0 ? sums[row][vector] : LARGER(best[row][vector], sums[row][vector]);
          }
        }
        FOR_TILE(row, vector) {
          if (cells[tile][row].image >= images) continue;
          finish(LAYER, BUFFERS, cells[tile][row], panel * PANEL_WIDTH + vector * VECTOR_WIDTH,
                 best[row][vector]);
        }
      }
    }
  }
}
