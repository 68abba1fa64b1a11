// Winograd convolution on a CPU (Lavin and Gray, arXiv:1509.09308), with both transforms and the
// products in one pass through cache. Channels-last in and out. Weights are
// [chunk][plane][panel][word][PANEL_WIDTH], where a word is one input channel as a float, or two as
// shorts. The units are tiles. A job transforms its patches once; for each chunk of output channels
// it multiplies all planes, then transforms the products back.
//
// CHUNK_WIDTH                 output channels in a chunk
// PATCH_STRIDE                words from one patch to the next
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
#define FETCHES DIVIDE_UP(PANEL_WIDTH * 4, CACHE_LINE)  // Four groups fetch a whole panel.

// ROWS patches by one panel. Returns how far the fetching of the next panel has come.
INLINE Bytes multiply_tile(Buffers buffers, global const Sum* patches, global const Sums* panel,
                           global Sum* products, Bytes ahead, long stride) {
  Sums sums[ROWS][VECTORS];
  FOR_TILE(row, vector) sums[row][vector] = 0;
  NO_UNROLL for (size_t depth = 0; depth < DEPTH; depth += 4, panel += 4 * VECTORS) {
    UNROLL for (int fetch = 0; fetch < FETCHES; ++fetch, ahead += stride) FETCH_LATER(ahead);
    UNROLL for (int step = 0; step < 4; ++step) {
      FOR_TILE(row, vector) {
        sums[row][vector] = DOT((Sums)patches[(long)row * PATCH_STRIDE + depth + step],
                                panel[step * VECTORS + vector], sums[row][vector]);
      }
    }
  }
  FOR_TILE(row, vector) {
    ((global Sums*)(products + (long)row * CHUNK_WIDTH))[vector] = sums[row][vector];
  }
  return ahead;
}

INLINE void multiply_chunk(Buffers buffers, global const Sum* patches, global const Sum* panel,
                           global Sum* products, int groups) {
  const int stride = min((int)sizeof(Sum) * 4 * PANEL_WIDTH / FETCHES / groups, CACHE_LINE);
  NO_UNROLL for (int plane = 0; plane < PLANES; ++plane) {
    for (int column = 0; column < CHUNK_WIDTH; column += PANEL_WIDTH, panel += PANEL_SIZE) {
      Bytes ahead = (Bytes)(panel + PANEL_SIZE);
      for (int row = 0; row < groups * ROWS; row += ROWS) {
        ahead = multiply_tile(
            buffers, patches + plane * PATCH_PLANE + row * PATCH_STRIDE, (global const Sums*)panel,
            products + plane * PRODUCT_PLANE + row * CHUNK_WIDTH + column, ahead, stride);
      }
    }
  }
}

ROUTINE routine(ROUTINE_PARAMETERS) {
  const Buffers buffers = buffers_of(job, sizes);
  global Sum* patches = (global Sum*)job->scratch;
  global Sum* products = patches + PLANES * PATCH_PLANE;
  const int tiles = job->end - job->first;
  const Cell first = cell_at(tile_map(LAYER), job->first, 1);

  // Spare rows of the last group repeat the last tile, so that no product reads stale memory.
  Cell tile = first;
  for (int row = 0; row < ROUND_UP(tiles, ROWS); ++row) {
    for (int channel = 0; channel < LAYER.input.stored_channels; channel += VECTOR_WIDTH) {
      transform_input(buffers, tile, channel,
                      (global Value*)(patches + row * PATCH_STRIDE) + channel,
                      PATCH_PLANE * WORD_CHANNELS);
    }
    if (row + 1 < tiles) tile = next_cell(tile_map(LAYER), tile);
  }

  for (int channel = job->first_channel; channel < job->end_channel; channel += CHUNK_WIDTH) {
    multiply_chunk(buffers, patches,
                   (global const Sum*)job->weights + (size_t)channel * PLANES * DEPTH, products,
                   DIVIDE_UP(tiles, ROWS));
    tile = first;
    for (int row = 0; row < tiles; ++row, tile = next_cell(tile_map(LAYER), tile)) {
      for (int column = 0; column < CHUNK_WIDTH; column += VECTOR_WIDTH) {
        if (channel + column >= LAYER.output.stored_channels) break;
        transform_output(buffers, tile, channel + column, products + row * CHUNK_WIDTH + column,
                         PRODUCT_PLANE);
      }
    }
  }
}
