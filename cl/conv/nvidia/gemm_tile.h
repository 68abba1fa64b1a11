// The tiles of nvidia_gemm.cl and its kin: which cell each row is, and which bytes
// each stage holds.
//
// ROWS, COLUMNS  a tile's cells and output channels
// COLUMN_TILES   tiles that span the output's channels
// BOX_WIDTH, BOX_HEIGHT, BOX_IMAGES
//                its cells as a box of window positions, with x the fastest. Unless it is BOXED
//                they are a run of cell_at()'s instead, under IMAGE_GROUP
// CHUNK_BYTES    of each row in one stage
// BUNDLE_INPUTS  channels of a pixel that a tile reads, from FIRST_INPUT(its first output) on
// SPLITS         work-groups that share a tile's channel sum
// GATHERED       work-items copy the rows, and the sum runs through all taps without a gap.
//                Otherwise a tensor map does, and each tap starts a new stage
#include "conv/convolution.h"

#define BOX_ROWS (BOXED ? BOX_WIDTH * BOX_HEIGHT * BOX_IMAGES : ROWS)
#define INPUT_BYTES element_size(LAYER.input.element)
#define PIXEL_BYTES (BUNDLE_INPUTS * INPUT_BYTES)
#define ALL_TAPS (LAYER.window.height * LAYER.window.width)
// A segment is a part of the sum without gaps. Its last chunk may be short.
#define SEGMENT_BYTES (GATHERED ? ALL_TAPS * PIXEL_BYTES : PIXEL_BYTES)
#define CHUNKS DIVIDE_UP(SEGMENT_BYTES, CHUNK_BYTES)
#define LAST_CHUNK_BYTES ROUND_UP(SEGMENT_BYTES - (CHUNKS - 1) * CHUNK_BYTES, 32)

typedef struct {
  uint number, first_row;  // The second is for a run.
  Cell corner;             // For a box.
  int column_tile, split;
  Taps taps;
  uint first_step, end_step;  // Steps count the chunks of each of those taps in turn.
} Tile;

// The boxes of an image, as the pixels of a small map.
INLINE Tensor box_map(Sizes sizes) {
  Tensor map = LAYER.output;
  const int pool = LAYER.pooled ? 2 : 1;
  map.height = DIVIDE_UP(pool * map.height, LARGER(BOX_HEIGHT, 1));
  map.width = DIVIDE_UP(pool * map.width, LARGER(BOX_WIDTH, 1));
  return map;
}

INLINE uint tile_count(Sizes sizes, int images) {
  const uint row_tiles =
      BOXED ? cell_count(box_map(sizes), DIVIDE_UP(images, LARGER(BOX_IMAGES, 1)), 1)
            : DIVIDE_UP(cell_count(LAYER.output, images, IMAGE_GROUP), ROWS);
  return row_tiles * COLUMN_TILES * SPLITS;
}

// A box that is one pixel high or wide skips the taps that lie in the padding that way.
INLINE Taps taps_of_box(Sizes sizes, Cell corner) {
  Taps taps = all_taps(LAYER.window);
  const Taps inside = taps_inside(LAYER.window, LAYER.input, corner);
  if (BOX_HEIGHT == 1) taps.top = inside.top, taps.height = inside.height;
  if (BOX_WIDTH == 1) taps.left = inside.left, taps.width = inside.width;
  return taps;
}

INLINE Tile tile_at(Sizes sizes, uint index) {
  const uint number = index / SPLITS;
  const Cell box = cell_at(box_map(sizes), number / COLUMN_TILES, 1);
  Tile tile = {number,
               number / COLUMN_TILES * ROWS,
               {box.image * BOX_IMAGES, box.y * BOX_HEIGHT, box.x * BOX_WIDTH},
               number % COLUMN_TILES,
               index % SPLITS,
               {0, 0, 1, 1}};
  if (BOXED) tile.taps = taps_of_box(sizes, tile.corner);
  const uint steps = tile.taps.height * tile.taps.width * CHUNKS;
  tile.first_step = steps * tile.split / SPLITS;
  tile.end_step = steps * (tile.split + 1) / SPLITS;
  return tile;
}

// The window position of a row. One that the tile does not use lies past every image.
INLINE Cell position_of(Sizes sizes, Tile tile, uint row) {
  if (!BOXED) return cell_at(LAYER.output, tile.first_row + row, IMAGE_GROUP);
  const Tensor box = {.height = LARGER(BOX_HEIGHT, 1), .width = LARGER(BOX_WIDTH, 1)};
  const Cell own = cell_at(box, row, 1);
  const Cell position = {
      BOX_ROWS < ROWS && row >= BOX_ROWS ? INT_MAX : tile.corner.image + own.image,
      tile.corner.y + own.y, tile.corner.x + own.x};
  return position;
}
