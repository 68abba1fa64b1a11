// Winograd convolution on a CPU (Lavin and Gray, arXiv:1509.09308), with both transforms and the
// products in one pass through cache. Channels-last in and out. Weights are
// [chunk][plane][panel][word][PANEL_WIDTH], where a word is one input channel as a float, or two as
// shorts. The units are tiles. A job transforms its patches once; for each chunk of output channels
// it multiplies all planes, then transforms the products back. A plane of patches is
// [group][vector of channels][ROWS][word], which the products read in order.
//
// CHUNK_WIDTH                 output channels in a chunk
// PATCH_PLANE, PRODUCT_PLANE  words from one plane to the next
#include "conv/cpu/cpu.h"
#include "conv/cpu/x86.h"
#include "conv/winograd.h"

#if INTEGER
#define WORD_CHANNELS 2
#define DOT dot_shorts
#else
#define WORD_CHANNELS 1
#define DOT fma
#endif

#define DEPTH ((uint)LAYER.input.stored_channels / WORD_CHANNELS)
#define PANEL_SIZE ((size_t)DEPTH * PANEL_WIDTH)
#define VECTOR_WORDS (VECTOR_WIDTH / WORD_CHANNELS)
#define FETCHES DIVIDE_UP(PANEL_WIDTH, CACHE_LINE)  // Each step. Four groups fetch a whole panel.

// ROWS patches by one panel. Returns how far the fetching of the next panel has come.
INLINE Bytes multiply_tile(Sizes sizes, global const Sum* patches, global const Sums* panel,
                           global Sum* products, Bytes ahead, long stride) {
  Sums sums[ROWS][VECTORS];
  FOR_TILE(row, vector) sums[row][vector] = 0;
  NO_UNROLL for (uint depth = 0; depth < DEPTH; depth += VECTOR_WORDS) {
    UNROLL for (int step_number = 0; step_number < VECTOR_WORDS; ++step_number, panel += VECTORS) {
      UNROLL for (int fetch = 0; fetch < FETCHES; ++fetch, ahead += stride) FETCH_LATER(ahead);
      FOR_TILE(row, vector) {
        sums[row][vector] =
            DOT((Sums)patches[row * VECTOR_WORDS + step_number], panel[vector], sums[row][vector]);
      }
    }
    patches += ROWS * VECTOR_WORDS;
  }
  FOR_TILE(row, vector) {
    ((global Sums*)(products + (long)row * CHUNK_WIDTH))[vector] = sums[row][vector];
  }
  return ahead;
}

INLINE void multiply_chunk(Sizes sizes, global const Sum* patches, global const Sum* panel,
                           global Sum* products, int groups) {
  const int stride = min((int)sizeof(Sum) * PANEL_WIDTH / FETCHES / groups, CACHE_LINE);
  NO_UNROLL for (int plane = 0; plane < PLANES; ++plane) {
    for (int column = 0; column < CHUNK_WIDTH; column += PANEL_WIDTH, panel += PANEL_SIZE) {
      Bytes ahead = (Bytes)(panel + PANEL_SIZE);
      for (int row = 0; row < groups * ROWS; row += ROWS) {
        ahead = multiply_tile(
            sizes, patches + plane * PATCH_PLANE + row * DEPTH, (global const Sums*)panel,
            products + plane * PRODUCT_PLANE + row * CHUNK_WIDTH + column, ahead, stride);
      }
    }
  }
}

// Padding reads a pixel of zeros, so that no load needs a test.
INLINE void find_patch(Sizes sizes, Bytes pixels[PATCH][PATCH], const Job* job, Buffers buffers,
                       Cell tile) {
  const Cell corner = patch_corner(LAYER, tile);
  NO_UNROLL for (int y = 0; y < PATCH; ++y) {
    NO_UNROLL for (int x = 0; x < PATCH; ++x) {
      const Cell cell = {tile.image, corner.y + y, corner.x + x};
      pixels[y][x] = contains(LAYER.input, cell.y, cell.x)
                         ? pixel_at(LAYER.input, buffers.tensors[0], cell)
                         : job->padding;
    }
  }
}

// Meanwhile it fetches the columns that the `next` patch of a row adds.
INLINE void transform_patch(Sizes sizes, Buffers buffers, Cell tile, Bytes pixels[PATCH][PATCH],
                            Bytes next[PATCH][PATCH], global Value* planes) {
  for (int channel = 0; channel < LAYER.input.stored_channels; channel += VECTOR_WIDTH) {
    Values half_done[POINTS][PATCH];
    UNROLL for (int x = 0; x < PATCH; ++x) {
      Values column[PATCH];
      if (HAS_PROLOGUE) load_column(sizes, column, buffers, tile, x, channel);
      UNROLL for (int y = 0; y < PATCH; ++y) {
        if (!HAS_PROLOGUE) column[y] = values_at(LAYER.input, pixels[y][x], channel);
        if (x > 0) FETCH_SOON(next[y][x] + channel * element_size(LAYER.input.element));
      }
      transform_column(half_done, column, x);
    }
    transform_rows(half_done, planes + channel * ROWS, PATCH_PLANE * WORD_CHANNELS);
  }
}

ROUTINE routine(ROUTINE_PARAMETERS) {
  DECLARE_SIZES_AND_BUFFERS;
  global Sum* patches = (global Sum*)job->scratch;
  global Sum* products = patches + PLANES * PATCH_PLANE;
  const int tiles = job->end - job->first;
  const Cell first = cell_at(tile_map(LAYER), job->first, 1);

  // Spare rows of the last group repeat the last tile, so that no product reads stale memory.
  Cell tile = first;
  Bytes pixels[2][PATCH][PATCH];
  find_patch(sizes, pixels[0], job, buffers, tile);
  for (int row = 0; row < ROUND_UP(tiles, ROWS); ++row) {
    const Cell next = row + 1 < tiles ? next_cell(tile_map(LAYER), tile) : tile;
    find_patch(sizes, pixels[~row & 1], job, buffers, next);
    global Sum* patch = patches + row / ROWS * ROWS * DEPTH + row % ROWS * VECTOR_WORDS;
    transform_patch(sizes, buffers, tile, pixels[row & 1], pixels[~row & 1], (global Value*)patch);
    tile = next;
  }

  for (int channel = job->first_channel; channel < job->end_channel; channel += CHUNK_WIDTH) {
    multiply_chunk(sizes, patches,
                   (global const Sum*)job->weights + (size_t)channel * PLANES * DEPTH, products,
                   DIVIDE_UP(tiles, ROWS));
    tile = first;
    for (int row = 0; row < tiles; ++row, tile = next_cell(tile_map(LAYER), tile)) {
      for (int column = 0; column < CHUNK_WIDTH; column += VECTOR_WIDTH) {
        if (channel + column >= LAYER.output.stored_channels) break;
        transform_output(sizes, buffers, tile, channel + column,
                         products + row * CHUNK_WIDTH + column, PRODUCT_PLANE);
      }
    }
  }
}
