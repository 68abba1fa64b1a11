// Winograd convolution on a CPU, with both transforms and the products in one pass through cache.
// Channels-last in and out. Weights are [chunk][plane][panel][word][PANEL_WIDTH], where a word
// is one input channel as a float, or two as shorts.
// A job is a block of tiles by SLICE_CHUNKS chunks of output channels. It transforms its patches
// once; for each chunk it multiplies all planes, then transforms the products back.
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

#define DEPTH (LAYER.input.stored_channels / WORD_CHANNELS)
#define CHUNK_WIDTH (CHUNK_PANELS * PANEL_WIDTH)
#define PANEL_SIZE (DEPTH * PANEL_WIDTH)

// ROWS patches by one panel. Meanwhile fetches this call's share of the next panel.
INLINE void multiply_tile(global const Sum* patches, global const Sums* panel,
                          global const Sum* upcoming, global Sum* products) {
  Sums sums[ROWS][VECTORS];
  FOR_TILE(row, vector) sums[row][vector] = 0;
#pragma unroll 1
  for (int depth = 0; depth < DEPTH; depth += 4) {
    UNROLL for (int line = 0; line < 4 * PANEL_WIDTH; line += 16 * BLOCK_GROUPS) {
      FETCH_LATER(upcoming + line / BLOCK_GROUPS);
    }
    upcoming += DIVIDE_UP(4 * PANEL_WIDTH, BLOCK_GROUPS);
    UNROLL for (int step = 0; step < 4; ++step) {
      FOR_TILE(row, vector) {
        sums[row][vector] = DOT((Sums)patches[row * PATCH_STRIDE + step],
                                panel[step * VECTORS + vector], sums[row][vector]);
      }
    }
    patches += 4;
    panel += 4 * VECTORS;
  }
  FOR_TILE(row, vector)((global Sums*)(products + row * CHUNK_WIDTH))[vector] = sums[row][vector];
}

INLINE void multiply_chunk(global const Sum* patches, global const Sum* panel, global Sum* products,
                           int groups) {
  for (int plane = 0; plane < PLANES; ++plane) {
    for (int column = 0; column < CHUNK_WIDTH; column += PANEL_WIDTH, panel += PANEL_SIZE) {
      for (int group = 0; group < groups; ++group) {
        multiply_tile(patches + plane * PATCH_PLANE + group * ROWS * PATCH_STRIDE,
                      (global const Sums*)panel,
                      panel + PANEL_SIZE + group * (PANEL_SIZE / BLOCK_GROUPS),
                      products + plane * PRODUCT_PLANE + group * ROWS * CHUNK_WIDTH + column);
      }
    }
  }
}

kernel WORK_GROUP(1) void convolve(CONVOLUTION_PARAMETERS, global const Sum* weights,
                                   global Sum* scratch, global int* counter) {
  global Sum* patches = scratch + get_global_id(0) * PLANES * (PATCH_PLANE + PRODUCT_PLANE);
  global Sum* products = patches + PLANES * PATCH_PLANE;
  const int chunks = DIVIDE_UP(LAYER.output.stored_channels, CHUNK_WIDTH);
  const int slices = DIVIDE_UP(chunks, SLICE_CHUNKS);
  const int tiles = tile_count(images);

  FOR_DRAWN_JOBS(job, counter, DIVIDE_UP(tiles, BLOCK_GROUPS * ROWS) * slices) {
    const int first_tile = job / slices * BLOCK_GROUPS * ROWS;
    const int block_tiles = min(BLOCK_GROUPS * ROWS, tiles - first_tile);
    // Spare rows of the last group repeat the last tile, so that no product reads stale memory.
    for (int row = 0; row < ROUND_UP(block_tiles, ROWS); ++row) {
      const Cell tile = cell_at(tile_map(), min(first_tile + row, tiles - 1), 1);
      for (int channel = 0; channel < LAYER.input.stored_channels; channel += VECTOR_WIDTH) {
        transform_input(BUFFERS, tile, channel,
                        (global Value*)(patches + row * PATCH_STRIDE) + channel,
                        PATCH_PLANE * WORD_CHANNELS);
      }
    }

    const int first_chunk = job % slices * SLICE_CHUNKS;
    for (int chunk = first_chunk; chunk < min(first_chunk + SLICE_CHUNKS, chunks); ++chunk) {
      multiply_chunk(patches, weights + (size_t)chunk * PLANES * CHUNK_PANELS * PANEL_SIZE,
                     products, DIVIDE_UP(block_tiles, ROWS));
      for (int row = 0; row < block_tiles; ++row) {
        const Cell tile = cell_at(tile_map(), first_tile + row, 1);
        for (int column = 0; column < CHUNK_WIDTH; column += VECTOR_WIDTH) {
          transform_output(BUFFERS, tile, chunk * CHUNK_WIDTH + column,
                           products + row * CHUNK_WIDTH + column, PRODUCT_PLANE);
        }
      }
    }
  }
}
