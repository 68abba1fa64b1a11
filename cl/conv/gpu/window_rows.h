// A convolution's input as the rows of a matrix, read a piece at a time. A row is a window: its
// taps in turn, and of each BUNDLE_INPUTS channels.
//
// GRAIN   the bytes of one load: a piece, or a whole pixel if that is shorter
// PADDED  whether a window may reach past the input
// ONE_TAP whether a window is a single pixel
#include "conv/convolution.h"

#define INPUT_BYTES (INTEGER ? 1 : 2)
#define PIXEL_BYTES ((uint)BUNDLE_INPUTS * INPUT_BYTES)
#define PIECE_GRAINS (16 / GRAIN)

// What a row holds of each window.
typedef struct {
  Taps taps;
  int first_input;
} Span;

typedef struct {
  Cell corner;
  uint offset;  // Of the corner, in bytes. It wraps around if that lies before the tensor.
} Row;

// Where a grain of every row lies, from the corner.
typedef struct {
  int y, x, channel;
  bool exists;
} Place;

INLINE uint row_bytes(Sizes sizes, Span span) {
  return span.taps.height * span.taps.width * PIXEL_BYTES;
}

INLINE Row row_at(Sizes sizes, Cell position) {
  const Cell corner = under_tap(LAYER.window, position, 0, 0);
  const Row row = {corner, offset_of(LAYER.input, corner, 0) * INPUT_BYTES};
  return row;
}

// `stage_bytes` are read at a time, and `start` is a multiple of 64.
INLINE Place place_at(Sizes sizes, Span span, uint start, uint within, uint stage_bytes) {
  // Where chunks fill a tap exactly, all work-items are at the same one.
  const uint byte = PIXEL_BYTES % 64 == 0 ? start : start + within;
  const uint tap = ONE_TAP ? 0 : byte / PIXEL_BYTES;
  const Place place = {(span.taps.top + tap / span.taps.width) * LAYER.window.dilation_y,
                       (span.taps.left + tap % span.taps.width) * LAYER.window.dilation_x,
                       span.first_input + (start + within - tap * PIXEL_BYTES) / INPUT_BYTES,
                       row_bytes(sizes, span) % stage_bytes == 0 ||
                           PIXEL_BYTES % stage_bytes == 0 || byte < row_bytes(sizes, span)};
  return place;
}

INLINE bool is_inside(Sizes sizes, Row row, Place place) {
  // A window's middle column is never in the padding.
  const int x = ROW_TAPS > 1 ? 0 : row.corner.x + place.x;
  return place.exists && (!PADDED || contains(LAYER.input, row.corner.y + place.y, x));
}

INLINE uint4 load_piece(Sizes sizes, global const uchar* input, Row row,
                        const Place places[PIECE_GRAINS]) {
  uint4 grains[PIECE_GRAINS];
  UNROLL for (int grain = 0; grain < PIECE_GRAINS; ++grain) {
    const Place place = places[grain];
    const uint offset = offset_of(LAYER.input, (Cell){0, place.y, place.x}, place.channel);
    global const uchar* source = input + (row.offset + offset * INPUT_BYTES);
    grains[grain] = (uint)LAYER.input.zero_point * 0x01010101;
    if (!is_inside(sizes, row, place)) continue;
    if (GRAIN == 16) grains[grain] = *(global const uint4*)source;
    if (GRAIN == 8) grains[grain].lo = *(global const uint2*)source;
    if (GRAIN == 4) grains[grain].x = *(global const uint*)source;
  }
#if GRAIN == 16
  return grains[0];
#elif GRAIN == 8
  return (uint4)(grains[0].lo, grains[1].lo);
#else
  return (uint4)(grains[0].x, grains[1].x, grains[2].x, grains[3].x);
#endif
}

// A layer with a prologue has halves, and whole pieces.
INLINE uint4 after_prologue(Sizes sizes, Buffers buffers, Row row, Place place, uint4 piece) {
#if HAS_PROLOGUE
  if (!is_inside(sizes, row, place)) return piece;
  const Cell cell = {row.corner.image, row.corner.y + place.y, row.corner.x + place.x};
  UNROLL for (int vector = 0; vector < 8 / VECTOR_WIDTH; ++vector) {
    Floats values = WIDE(vloada_half)(vector, (const half*)&piece);
    PROLOGUE(values, buffers, cell, (place.channel + vector * VECTOR_WIDTH))
    check_range(F16, values, buffers.overflow);
    WIDE(vstorea_half)(values, vector, (half*)&piece);
  }
#endif
  return piece;
}
