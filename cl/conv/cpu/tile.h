// What the convolutions share that sum a tile of ROWS cells by one panel of output channels.
//
// BLOCK_TILES  tiles in a block, which takes the weights together; at most MOST_TILES
// RESIDUAL     if defined, the tensor of input number RESIDUAL_INPUT
#include "conv/convolution.h"
#include "conv/cpu/cpu.h"

#define INPUT_BYTES element_size(LAYER.input.element)
#define END_CHANNEL(job) min((job)->end_channel, LAYER.output.channels)

typedef Sums TileSums[ROWS][VECTORS];

// With few inputs, finding a cell's place anew for every panel would cost as much as its sums.
typedef struct {
  Cell cells[ROWS];
  Bytes outputs[ROWS], residuals[ROWS];
} Tile;

// With few channels, finding each cell by itself would cost as much as its sums.
INLINE void find_side_by_side(Sizes sizes, Tile* tile, Buffers buffers, Cell left) {
  Bytes output = pixel_at(LAYER.output, buffers.output, left);
  UNROLL for (int row = 0; row < ROWS; ++row) {
    tile->cells[row] = (Cell){left.image, left.y, left.x + row};
    tile->outputs[row] =
        output + (size_t)row * LAYER.output.pitch * element_size(LAYER.output.element);
#ifdef RESIDUAL
    tile->residuals[row] = pixel_at(RESIDUAL, buffers.tensors[RESIDUAL_INPUT], left) +
                           (size_t)row * RESIDUAL.pitch * element_size(RESIDUAL.element);
#endif
  }
}

// A ragged tile repeats its last cell, and so stores it more than once. An `image_group` of ROWS
// makes tiles of one pixel of as many images.
INLINE void find_tiles(Sizes sizes, Tile* tile, Buffers buffers, int first, int count,
                       int image_group, int images) {
  const bool by_pixel = image_group > 1;
  Cell next = cell_at(LAYER.output, first / image_group, 1);
  for (; count > 0; count -= ROWS, ++tile) {
    if (!by_pixel && count >= ROWS && next.x + ROWS <= LAYER.output.width) {
      find_side_by_side(sizes, tile, buffers, next);
      next = next_cell(LAYER.output, (Cell){next.image, next.y, next.x + ROWS - 1});
      continue;
    }
    NO_UNROLL for (int row = 0; row < ROWS; ++row) {
      Cell cell = next;
      if (by_pixel) cell.image = min(cell.image * ROWS + row, images - 1);
      tile->cells[row] = cell;
      tile->outputs[row] = pixel_at(LAYER.output, buffers.output, cell);
#ifdef RESIDUAL
      tile->residuals[row] = pixel_at(RESIDUAL, buffers.tensors[RESIDUAL_INPUT], cell);
#endif
      if (by_pixel ? row == ROWS - 1 : row + 1 < count) next = next_cell(LAYER.output, next);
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
INLINE void fetch_panel(Tensor tensor, const Bytes rows[ROWS], int channel) {
  const int bytes = element_size(tensor.element);
  FOR_ROWS(row) {
    UNROLL for (int line = 0; line < PANEL_WIDTH * bytes; line += CACHE_LINE) {
      FETCH_SOON(rows[row] + channel * bytes + line);
    }
  }
}

INLINE void fetch_residual(Sizes sizes, const Tile* tile, int channel) {
#ifdef RESIDUAL
  fetch_panel(RESIDUAL, tile->residuals, channel);
#endif
}

INLINE void finish_tile(Sizes sizes, Buffers buffers, const Tile* tile, int first_channel,
                        TileSums sums) {
  UNROLL for (int vector = 0; vector < VECTORS; ++vector) {
    const int channel = first_channel + vector * VECTOR_WIDTH;
    if (channel >= LAYER.output.stored_channels) break;
    const ChannelParameters parameters = load_parameters(LAYER, buffers.parameters, channel);
    FOR_ROWS(row) {
      buffers.output = (global void*)tile->outputs[row];
#ifdef RESIDUAL
      buffers.tensors[RESIDUAL_INPUT] = tile->residuals[row];
      buffers.at_cell = RESIDUAL_INPUT;
#endif
      finish_at(sizes, LAYER, buffers, tile->cells[row], channel,
                add_bias(parameters, sums[row][vector]), channel);
    }
  }
  const int end = first_channel + PANEL_WIDTH;
  if (end < LAYER.output.channels || end >= LAYER.output.stored_channels) return;
  NO_UNROLL for (int row = 0; row < ROWS; ++row) {
    clear_padding(LAYER.output, tile->outputs[row], end);
  }
}
