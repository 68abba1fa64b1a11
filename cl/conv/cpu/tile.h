// What the convolutions share that sum a tile of ROWS cells by one panel of output channels.
//
// BLOCK_TILES  tiles in a block, which takes the weights together; at most MOST_TILES
// RESIDUAL     if defined, the tensor of input number RESIDUAL_INPUT
#include "conv/convolution.h"
#include "conv/cpu/cpu.h"

#define INPUT_BYTES element_size(LAYER.input.element)

typedef Sums TileSums[ROWS][VECTORS];

// A ragged tile repeats its last cell, and so stores it more than once. An `image_group` of ROWS
// makes tiles of one pixel of as many images.
INLINE void find_cells(Cell cells[][ROWS], Buffers buffers, int first, int count, int image_group,
                       int images) {
  const bool by_pixel = image_group > 1;
  Cell cell = cell_at(LAYER.output, first / image_group, 1);
  for (int tile = 0; tile * ROWS < count; ++tile) {
    NO_UNROLL for (int row = 0; row < ROWS; ++row) {
      cells[tile][row] = cell;
      if (by_pixel) cells[tile][row].image = min(cell.image * ROWS + row, images - 1);
      if (by_pixel ? row == ROWS - 1 : tile * ROWS + row + 1 < count)
        cell = next_cell(LAYER.output, cell);
    }
  }
}

// Sums that lie in memory gain nothing from unrolling.
#if AMX
#define FOR_ROWS(row) NO_UNROLL for (int row = 0; row < ROWS; ++row)
#else
#define FOR_ROWS(row) UNROLL for (int row = 0; row < ROWS; ++row)
#endif

// A tile's rows are too short for the processor to see what comes next.
INLINE void fetch_residual(Buffers buffers, const Cell cells[ROWS], int channel) {
#ifdef RESIDUAL
  const int bytes = element_size(RESIDUAL.element);
  FOR_ROWS(row) {
    Bytes pixel = pixel_at(RESIDUAL, buffers.tensors[RESIDUAL_INPUT], cells[row]);
    UNROLL for (int line = 0; line < PANEL_WIDTH * bytes; line += CACHE_LINE) {
      FETCH_SOON(pixel + channel * bytes + line);
    }
  }
#endif
}

INLINE void finish_tile(Buffers buffers, const Cell cells[ROWS], int first_channel, TileSums sums) {
  UNROLL for (int vector = 0; vector < VECTORS; ++vector) {
    const int channel = first_channel + vector * VECTOR_WIDTH;
    if (channel >= LAYER.output.stored_channels) break;
    FOR_ROWS(row) finish(LAYER, buffers, cells[row], channel, sums[row][vector]);
  }
}
