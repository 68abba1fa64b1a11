// A convolution on a CPU whose every cell reads just its own pixel. Channels-last in and out.
//
// It is cpu_direct.cl without windows. With few inputs, finding a tile's pixels there slows a layer
// by a sixth; here each tensor is only walked from cell to cell.
//
// STAGE_PANELS, STAGE_STEPS  a stage is some whole panels, or some steps of one
#include "conv/cpu/steps.h"

#define COPY_BYTES (LAYER.input.stored_channels * INPUT_BYTES)

// The cells of a tensor in order. In a ring they start again at `end`.
typedef struct {
  Bytes next, start, end;
  size_t pitch;
} Walk;

INLINE Walk walk_from(Tensor tensor, global const void* data, Cell cell) {
  const size_t pitch = tensor.pitch * element_size(tensor.element);
  return (Walk){pixel_at(tensor, data, cell), data,
                (Bytes)data + tensor.ring_rows * tensor.width * pitch, pitch};
}

// A ragged tile repeats its last cell.
INLINE void take_rows(Walk* walk, Bytes rows[ROWS], int count) {
  UNROLL for (int row = 0; row < ROWS; ++row) {
    rows[row] = walk->next;
    if (count >= ROWS || row + 1 < count) walk->next += walk->pitch;
    if (walk->next == walk->end) walk->next = walk->start;
  }
}

typedef struct {
  Walk input, output, residual;
  Cell cell;
} Walks;

INLINE void take_tile(Sizes sizes, Walks* walks, Bytes pixels[ROWS], Tile* tile, int count) {
  take_rows(&walks->input, pixels, count);
  take_rows(&walks->output, tile->outputs, count);
  take_rows(&walks->residual, tile->residuals, count);
  UNROLL for (int row = 0; row < ROWS; ++row) {
    tile->cells[row] = walks->cell;
    if (count >= ROWS || row + 1 < count) walks->cell = next_cell(LAYER.output, walks->cell);
  }
}

// Makes `pixels` the copies, which the first stage fills.
INLINE void take_copies(Sizes sizes, Buffers buffers, Bytes pixels[ROWS], global uchar* copies,
                        const Cell cells[ROWS], bool is_first) {
  UNROLL for (int row = 0; row < ROWS; ++row) pixels[row] = copies + row * COPY_BYTES;
  NO_UNROLL for (int row = 0; is_first && row < ROWS; ++row, copies += COPY_BYTES) {
    NO_UNROLL for (int channel = 0; channel < STEPS * STEP_CHANNELS; channel += VECTOR_WIDTH) {
      store(LAYER.input.element, copies, channel,
            WIDE(convert_float)(read_input(sizes, LAYER, buffers, cells[row], channel)),
            buffers.overflow);
    }
  }
}

INLINE void run_stage(Sizes sizes, const Job* job, Buffers buffers, Walks walks, int count,
                      int first_channel, int first_step) {
  global TileSums* unfinished = (global TileSums*)job->scratch;
  global uchar* copies = (global uchar*)(unfinished + BLOCK_TILES);
  const int end_channel = min(first_channel + STAGE_PANELS * PANEL_WIDTH, END_CHANNEL(job));
  const int end_step = min(first_step + STAGE_STEPS, STEPS);
  Bytes stage = job->weights + first_channel / PANEL_WIDTH * TAP_BYTES + first_step * STEP_BYTES;
  const int steps = DIVIDE_UP(end_channel - first_channel, PANEL_WIDTH) * (end_step - first_step);
  Stream next_stage = {stage + steps * STEP_BYTES,
                       min(RUN * STEP_BYTES / FETCHES / DIVIDE_UP(count, ROWS), CACHE_LINE)};
  // The first stage meets its pixels in memory, as too many short runs for the processor to follow.
  const bool is_first = first_channel == job->first_channel && first_step == 0;
  const int pixel_stride =
      is_first ? min(DIVIDE_UP(ROWS * (int)walks.input.pitch, steps / RUN), CACHE_LINE) : 0;

  for (; count > 0; count -= ROWS, ++unfinished, copies += ROWS * COPY_BYTES) {
    Bytes pixels[ROWS];
    Tile tile;
    if (count >= ROWS) {
      take_tile(sizes, &walks, pixels, &tile, ROWS);
    } else {
      take_tile(sizes, &walks, pixels, &tile, count);
    }
    if (HAS_PROLOGUE) take_copies(sizes, buffers, pixels, copies, tile.cells, is_first);
    Stream next_pass = {walks.input.next, pixel_stride};
    Bytes weights = stage;
    for (int channel = first_channel; channel < end_channel;
         channel += PANEL_WIDTH, weights += TAP_BYTES) {
      fetch_residual(sizes, &tile, channel);
      if (LAYER.output.ring_rows == 0) fetch_panel(LAYER.output, tile.outputs, channel);
      TileSums sums;
      FOR_TILE(row, vector) sums[row][vector] = 0;
      if (first_step > 0) FOR_TILE(row, vector) sums[row][vector] = (*unfinished)[row][vector];
      add_steps(sizes, sums, pixels, weights, first_step, end_step, &next_stage, &next_pass);
      if (end_step == STEPS) {
        finish_tile(sizes, buffers, &tile, channel, sums);
      } else {
        FOR_TILE(row, vector)(*unfinished)[row][vector] = sums[row][vector];
      }
    }
  }
}

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  for (int first = job->first; first < job->end; first += BLOCK_TILES * ROWS) {
    const Cell cell = cell_at(LAYER.output, first, 1);
    Walks walks = {walk_from(LAYER.input, buffers.tensors[0], cell),
                   walk_from(LAYER.output, buffers.output, cell),
                   {0},
                   cell};
#ifdef RESIDUAL
    walks.residual = walk_from(RESIDUAL, buffers.tensors[RESIDUAL_INPUT], cell);
#endif
    for (int channel = job->first_channel; channel < END_CHANNEL(job);
         channel += STAGE_PANELS * PANEL_WIDTH) {
      for (int first_step = 0; first_step < STEPS; first_step += STAGE_STEPS) {
        run_stage(sizes, job, buffers, walks, min(BLOCK_TILES * ROWS, job->end - first), channel,
                  first_step);
      }
    }
  }
}
