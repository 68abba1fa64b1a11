// Direct convolution on a CPU, as a matrix product whose rows are reached through pointers (Dukhan,
// arXiv:1907.02129). Channels-last in and out.
//
// A tile of ROWS cells by one panel of output channels is summed in registers. A block of tiles
// passes over one stage of the weights after another, and meanwhile fetches the next stage. A stage
// is some whole panels, or some taps of one. With a prologue, the rows are first copied through it.
//
// STAGE_PANELS, STAGE_TAPS  a stage's size
// IMAGE_GROUP               1, or ROWS for tiles that take one pixel of as many images
// FIRST_INPUT(output)       the channel at which a panel of a grouped layer starts to read
#include "conv/cpu/steps.h"

#define TAPS (LAYER.window.height * LAYER.window.width)
#define PIXEL_BYTES (LAYER.input.pitch * INPUT_BYTES)
// From one cell's to the next's.
#define CELL_PIXELS ((LAYER.pooled ? 2 : 1) * LAYER.window.stride_x)

INLINE bool window_is_inside(Sizes sizes, Cell position) {
  const Window window = LAYER.window;
  const Cell first = under_tap(window, position, 0, 0);
  const Cell last = under_tap(window, position, window.height - 1, window.width - 1);
  return (first.y | first.x) >= 0 & last.y < LAYER.input.height & last.x < LAYER.input.width;
}

// The usual case. For few channels, finding each cell's pixels by itself costs as much as the sums.
INLINE bool are_side_by_side(Sizes sizes, const Cell cells[ROWS]) {
  return IMAGE_GROUP == 1 && cells[ROWS - 1].x - cells[0].x == ROWS - 1;
}

// If no window of a pass meets an edge, the pixels of its first tap are enough to find the others.
INLINE bool find_first_tap(Sizes sizes, Bytes pixels[ROWS], Buffers buffers, const Cell cells[ROWS],
                           int corner) {
  const Window window = LAYER.window;
  bool inside = !HAS_PROLOGUE && (LAYER.input.ring_rows == 0 || window.height == 1);
  if (are_side_by_side(sizes, cells)) {
    const Cell left = corner_of(LAYER, cells[0], corner);
    Bytes first = pixel_at(LAYER.input, buffers.tensors[0], under_tap(window, left, 0, 0));
    UNROLL for (int row = 0; row < ROWS; ++row) pixels[row] =
        first + row * (size_t)CELL_PIXELS * PIXEL_BYTES;
    return inside & window_is_inside(sizes, left) &
           window_is_inside(sizes, corner_of(LAYER, cells[ROWS - 1], corner));
  }
  NO_UNROLL for (int row = 0; row < ROWS; ++row) {
    const Cell position = corner_of(LAYER, cells[row], corner);
    inside &= window_is_inside(sizes, position);
    pixels[row] = pixel_at(LAYER.input, buffers.tensors[0], under_tap(window, position, 0, 0));
  }
  return inside;
}

INLINE void find_tap_in_line(Sizes sizes, Bytes pixels[ROWS], Buffers buffers, Bytes padding,
                             Cell left) {
  Bytes line = pixel_at(LAYER.input, buffers.tensors[0], (Cell){left.image, left.y, 0});
  const uint width = contains(LAYER.input, left.y, 0) ? LAYER.input.width : 0;
  UNROLL for (int row = 0; row < ROWS; ++row) {
    const uint x = left.x + row * CELL_PIXELS;
    pixels[row] = x < width ? line + (size_t)x * PIXEL_BYTES : padding;
  }
  if (width == 0 && LAYER.input.zero_point == 0) pixels[0] = 0;
}

// A tap that adds nothing starts with a null pointer.
INLINE void find_every_tap(Sizes sizes, Bytes pixels[][ROWS], Buffers buffers, Bytes padding,
                           global uchar* copies, const Cell cells[ROWS], int corner) {
  const int stored = LAYER.input.stored_channels;
  for (int y = 0; y < LAYER.window.height; ++y) {
    for (int x = 0; x < LAYER.window.width; ++x, ++pixels) {
      if (!HAS_PROLOGUE && are_side_by_side(sizes, cells)) {
        find_tap_in_line(sizes, *pixels, buffers, padding,
                         under_tap(LAYER.window, corner_of(LAYER, cells[0], corner), y, x));
        continue;
      }
      bool needed = LAYER.input.zero_point != 0;
      NO_UNROLL for (int row = 0; row < ROWS; ++row, copies += stored * INPUT_BYTES) {
        const Cell cell = under_tap(LAYER.window, corner_of(LAYER, cells[row], corner), y, x);
        const bool inside = contains(LAYER.input, cell.y, cell.x);
        Bytes pixel = HAS_PROLOGUE ? copies : pixel_at(LAYER.input, buffers.tensors[0], cell);
        (*pixels)[row] = inside ? pixel : padding;
        needed |= inside;
        for (int channel = 0; HAS_PROLOGUE && inside && channel < stored; channel += VECTOR_WIDTH) {
          store(LAYER.input.element, copies, channel,
                WIDE(convert_float)(read_input(sizes, LAYER, buffers, cell, channel)),
                buffers.overflow);
        }
      }
      if (!needed) (*pixels)[0] = 0;
    }
  }
}

INLINE void add_tap(Sizes sizes, Sums sums[ROWS][VECTORS], const Bytes sources[ROWS], long shift,
                    Bytes weights, Stream* next_stage, Stream* next_pass) {
  if (sources[0] == 0) {
    next_stage->next += STEPS / RUN * FETCHES * next_stage->stride;
    return;
  }
  Bytes pixels[ROWS];
  UNROLL for (int row = 0; row < ROWS; ++row) pixels[row] = sources[row] + shift;
  add_steps(sizes, sums, pixels, weights, 0, (uint)STEPS, next_stage, next_pass);
}

// Where the passes of a block read. A pass is a tile at one corner of the pool.
typedef struct {
  Tile tiles[MOST_TILES];
  Bytes pixels[MOST_POINTERS / ROWS][ROWS];  // [pass][tap]
  bool inside[MOST_TILES * 4];               // Then only the pass's first tap has its pixels.
  int shifts[MOST_POINTERS / ROWS];          // From the first tap to each, in bytes.
} Block;

// A picture's taps have so few channels that moving the rows to each would cost as much as its
// sums.
INLINE void add_narrow_taps(Sizes sizes, Sums sums[ROWS][VECTORS], const Bytes sources[ROWS],
                            const int* shifts, int taps, Bytes weights) {
  Bytes pixels[ROWS];
  UNROLL for (int row = 0; row < ROWS; ++row) pixels[row] = sources[row];
  NO_UNROLL for (int tap = 0; tap < taps; ++tap) {
    size_t shift = shifts[tap];
    NO_UNROLL for (int left = STEPS; left > 0;
                   --left, shift += STEP_CHANNELS * INPUT_BYTES, weights += STEP_BYTES) {
      FOR_TILE(row, vector)
      sums[row][vector] =
          DOT(BROADCAST(pixels[row] + shift, 0), WEIGHTS_AT(weights, vector), sums[row][vector]);
    }
  }
}

INLINE void run_stage(Sizes sizes, const Job* job, Buffers buffers, const Block* block, int passes,
                      int first_channel, int first_tap) {
  global TileSums* unfinished = (global TileSums*)job->scratch;
  const int corners = corner_count(LAYER);
  const int end_channel = min(first_channel + STAGE_PANELS * PANEL_WIDTH, END_CHANNEL(job));
  const int end_tap = min(first_tap + STAGE_TAPS, TAPS);
  Bytes stage = job->weights + (first_channel / PANEL_WIDTH * TAPS + first_tap) * TAP_BYTES;
  const int taps = DIVIDE_UP(end_channel - first_channel, PANEL_WIDTH) * (end_tap - first_tap);
  Stream next_stage = {stage + taps * TAP_BYTES,
                       min(RUN * STEP_BYTES / FETCHES / passes, CACHE_LINE)};
  // The first stage meets its pixels in memory, as too many short runs for the processor to follow.
  const bool is_first = first_channel == job->first_channel && first_tap == 0;
  const int pass_bytes = ROWS * LAYER.window.stride_x * LAYER.input.pitch * INPUT_BYTES;
  const int pixel_stride =
      is_first ? min(DIVIDE_UP(pass_bytes, taps * (STEPS / RUN)), CACHE_LINE) : 0;

  for (int pass = 0; pass < passes; ++pass) {
    const Tile* tile = block->tiles + pass / corners;
    const bool inside = block->inside[pass];
    Bytes weights = stage;
    Stream next_pass = {block->pixels[min(pass + 1, passes - 1) * TAPS][0], pixel_stride};
    for (int channel = first_channel; channel < end_channel; channel += PANEL_WIDTH) {
      fetch_residual(sizes, tile, channel);
      TileSums sums;
      FOR_TILE(row, vector) sums[row][vector] = 0;
      if (first_tap > 0) FOR_TILE(row, vector) sums[row][vector] = unfinished[pass][row][vector];
      int tap = first_tap;
      if (RUN == 1 && inside && FIRST_INPUT(channel) == 0) {
        UNROLL for (int line = 0; line < 4; ++line)
            FETCH_LATER(next_pass.next + block->shifts[TAPS - 1] + line * CACHE_LINE);
        add_narrow_taps(sizes, sums, block->pixels[pass * TAPS], block->shifts + tap, end_tap - tap,
                        weights);
        weights += (end_tap - tap) * TAP_BYTES;
        tap = end_tap;
      }
      for (; tap < end_tap; ++tap, weights += TAP_BYTES) {
        add_tap(sizes, sums, block->pixels[pass * TAPS + (inside ? 0 : tap)],
                (inside ? block->shifts[tap] : 0) + FIRST_INPUT(channel) * INPUT_BYTES, weights,
                &next_stage, &next_pass);
      }
      if (end_tap == TAPS && pass % corners > 0) {
        FOR_TILE(row, vector) {
          sums[row][vector] = POOLED(unfinished[pass - 1][row][vector], sums[row][vector]);
        }
      }
      if (end_tap == TAPS && pass % corners == corners - 1) {
        finish_tile(sizes, buffers, tile, channel, sums);
      } else {
        FOR_TILE(row, vector) unfinished[pass][row][vector] = sums[row][vector];
      }
    }
  }
}

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  const Window window = LAYER.window;
  const int corners = corner_count(LAYER);
  const size_t copy_bytes = (size_t)TAPS * ROWS * LAYER.input.stored_channels * INPUT_BYTES;
  global uchar* copies = job->scratch + BLOCK_TILES * corners * sizeof(TileSums);
  Block block;
  NO_UNROLL for (int tap = 0; tap < TAPS; ++tap) {
    const int pixels = tap / window.width * window.dilation_y * LAYER.input.width +
                       tap % window.width * window.dilation_x;
    block.shifts[tap] = (uint)pixels * PIXEL_BYTES;
  }
  for (int first = job->first; first < job->end; first += BLOCK_TILES * ROWS) {
    const int count = min(BLOCK_TILES * ROWS, job->end - first);
    const int passes = DIVIDE_UP(count, ROWS) * corners;
    find_tiles(sizes, block.tiles, buffers, first, count, IMAGE_GROUP, job->images);
    for (int pass = 0; pass < passes; ++pass) {
      const Cell* cells = block.tiles[pass / corners].cells;
      block.inside[pass] =
          find_first_tap(sizes, block.pixels[pass * TAPS], buffers, cells, pass % corners);
      if (block.inside[pass]) continue;
      find_every_tap(sizes, &block.pixels[pass * TAPS], buffers, job->padding,
                     copies + pass * copy_bytes, cells, pass % corners);
    }
    for (int channel = job->first_channel; channel < END_CHANNEL(job);
         channel += STAGE_PANELS * PANEL_WIDTH) {
      for (int tap = 0; tap < TAPS; tap += STAGE_TAPS)
        run_stage(sizes, job, buffers, &block, passes, channel, tap);
    }
  }
}
