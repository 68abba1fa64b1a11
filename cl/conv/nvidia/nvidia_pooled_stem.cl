// A network's first convolution, from a picture of up to four channels to 64, and the 3x3 max pool
// of stride 2 after it, on Hopper's tensor cores as held_rows.h describes. The map between them,
// the largest of the network, never reaches memory.
//
// A tile is 7x7 pooled cells. The 16x16 positions under it are four blocks of rows, which are left
// in local memory as [piece][position]. A work-item's rows are 8 positions of one column, which
// share most of their lines. The sum runs over lines of 8 pixels, of which a lane loads two: a
// chunk of halves, or with the next line a chunk of bytes.
//
// LINES          under those 8 positions
// WINDOW_CHUNKS  of the sum
// SHIFT          pixels without weights that start a line, so that it starts on an even one
// CONVERTS       the pool has a clamp or a scale of its own
// PAIRED         two such pixels are one aligned load, and lie in the picture or outside together
// POOL           the pool's Window; OUTPUT, LOW and HIGH are its result and its clamp
#define TILE 7
#define PATCH_WIDTH 16
// Eight neighbouring work-items take four pieces of two positions, which are two apart both as
// they store and as they pool. Pieces that start 0, 1, 4 and 5 banks on then never meet.
#define PLANE 256
#define PLACE(piece) ((piece) * (PLANE + 8) + (piece) % 2 + (piece) / 2 % 2 * 4)
#define PIECES (4 * PASS_CHUNKS)

typedef uint4 Patch[PIECES * (PLANE + 8)];

typedef struct __attribute__((aligned(1024))) {
  uint4 weights[WINDOW_CHUNKS * MATRIX_PIECES];
  Patch patches[WARPGROUPS];
  stem_Parameters parameters;
} Shared;

// Two pixels of a line. Bytes take the first two words.
INLINE uint4 pixel_pair(Sizes sizes, global const uchar* origin, Cell corner, int line) {
  const Tensor tensor = stem_layer(sizes).input;
  const int bytes = 4 * VALUE_BYTES;
  global const uchar* first = origin + line * tensor.width * bytes;
  uint4 pair = padding_of(tensor);
  if (PAIRED) {
    if (contains(tensor, corner.y + line, corner.x)) pair = load_words(first, 2 * bytes);
    return pair;
  }
  uint4 other = pair;
  if (contains(tensor, corner.y + line, corner.x)) pair = load_words(first, bytes);
  if (contains(tensor, corner.y + line, corner.x + 1)) other = load_words(first + bytes, bytes);
  return INTEGER ? (uint4)(pair.x, other.x, 0, 0) : (uint4)(pair.lo, other.lo);
}

// The first of a work-item's positions within the patch.
INLINE Cell own_position(uint item) {
  const Cell position = {0, item / 64 * 8, item / WARP % 2 + item / 4 % 8 * 2};
  return position;
}

// Those that no earlier block has loaded.
INLINE void load_lines(Sizes sizes, uint4 lines[LINES], global const void* input, Cell first,
                       int block) {
  const Convolution layer = stem_layer(sizes);
  const uint item = own_item();
  const Cell own = own_position(item);
  const Cell corner = under_tap(layer.window, (Cell){first.image, first.y + own.y, first.x + own.x},
                                0, 2 * (item % 4) - SHIFT);
  global const uchar* origin =
      (global const uchar*)input + (long)(int)offset_of(layer.input, corner, 0) * VALUE_BYTES;
  const int end = (2 * block + 1) * layer.window.stride_y + layer.window.height;
  UNROLL for (int line = 0; line < LINES; ++line) {
    if (line < end && (block == 0 || line >= end - 2 * layer.window.stride_y))
      lines[line] = pixel_pair(sizes, origin, corner, line);
  }
}

INLINE void convolve_block(Sizes sizes, local Patch patch, ulong weights, Buffers buffers,
                           PieceParameters parameters[PASS_CHUNKS], const uint4 lines[LINES],
                           Cell first, int block, Peak* peak) {
  const Convolution layer = stem_layer(sizes);
  uint4 windows[WINDOW_CHUNKS][2];
  FOR_CHUNKS(chunk, WINDOW_CHUNKS) FOR_SIDES(side) {
    const uint4* own = lines + (2 * block + side) * layer.window.stride_y;
    windows[chunk][side] =
        INTEGER ? (uint4)(own[2 * chunk].lo, own[min(2 * chunk + 1, layer.window.height - 1)].lo)
                : own[chunk];
  }
  Sum sums[32];
  clear_pass(sums);
  begin_products();
  FOR_CHUNKS(chunk, WINDOW_CHUNKS)
  multiply_chunk(sums, windows[chunk], weights + chunk * MATRIX_PIECES);
  await_products();
  pin_pass(sums);

  const uint least = ELEMENT == F16 ? 0xfc00fc00 : ELEMENT == BF16 ? 0xff80ff80 : 0;
  const uint item = own_item();
  FOR_CHUNKS(chunk, PASS_CHUNKS) FOR_SIDES(side) {
    const int piece = 4 * chunk + item % 4;
    const int y = own_position(item).y + 2 * block + side, x = own_position(item).x;
    const Cell cell = {first.image, first.y + y, first.x + x};
    Peak own = *peak;
    const uint4 values = stem_piece(sizes, buffers, parameters[chunk], sums + 16 * chunk, side,
                                    cell, piece * PIECE_CHANNELS, 0, &own);
    const bool inside = contains(layer.output, cell.y, cell.x);
    if (inside) *peak = own;
    patch[PLACE(piece) + y * PATCH_WIDTH + x] = inside ? values : (uint4)least;
  }
}

// Of two words of halves, or the odd bytes of two words of bytes.
INLINE uint larger_pairs(uint a, uint b) {
  if (ELEMENT == F16) __asm__("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if (ELEMENT == BF16) __asm__("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if (ELEMENT == U8) __asm__("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

INLINE uint4 larger_pieces(uint4 a, uint4 b) {
  return (uint4)(larger_pairs(a.x, b.x), larger_pairs(a.y, b.y), larger_pairs(a.z, b.z),
                 larger_pairs(a.w, b.w));
}

INLINE uint4 pooled_piece(local const uint4* first) {
  uint4 largest = first[0], even = largest << 8;
  UNROLL for (int tap = 1; tap < 9; ++tap) {
    const uint4 piece = first[tap / 3 * PATCH_WIDTH + tap % 3];
    largest = larger_pieces(largest, piece);
    if (INTEGER) even = larger_pieces(even, piece << 8);
  }
  return INTEGER ? (largest & 0xff00ff00) | (even >> 8 & 0x00ff00ff) : largest;
}

// With the pool's own clamp and scale.
INLINE uint4 as_output(Sizes sizes, uint4 piece) {
  if (!CONVERTS) return piece;
  const Convolution result = {.output = OUTPUT, .low = -INFINITY, .high = INFINITY};
  uint words[4] = {piece.x, piece.y, piece.z, piece.w};
  Peak unused = 0;
  UNROLL for (int word = 0; word < 4; word += VALUE_BYTES) {
    const Floats real = DEQUANTISE(stem_layer(sizes).output, unpacked_quad(ELEMENT, words + word));
    const uint4 packed = packed_quad(result, QUANTISE(OUTPUT, clamp_to(real, LOW, HIGH)), &unused);
    words[word] = packed.x;
    if (!INTEGER) words[word + 1] = packed.y;
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}

INLINE void pool_patch(Sizes sizes, local Patch patch, global void* output, Cell corner) {
  const uint item = own_item(), x = item / 4 % 8;
  UNROLL for (uint top = 0; top < TILE; top += 4) {
    const uint y = top + item / WARP;
    const Cell cell = {corner.image, corner.y + y, corner.x + x};
    if (max(y, x) >= TILE || !contains(OUTPUT, cell.y, cell.x)) continue;
    FOR_CHUNKS(chunk, PASS_CHUNKS) {
      const uint piece = 4 * chunk + item % 4;
      if (piece * PIECE_CHANNELS >= OUTPUT.stored_channels) continue;
      *(global uint4*)address_of(OUTPUT, output, cell, piece * PIECE_CHANNELS) =
          as_output(sizes, pooled_piece(patch + PLACE(piece) + 2 * y * PATCH_WIDTH + 2 * x));
    }
  }
}

kernel WORK_GROUP(WARPGROUPS* WARPGROUP) void convolve(LAYER_PARAMETERS, MEMBER_PARAMETERS,
                                                       global const uint4* weights) {
  local Shared shared;
  const Sizes sizes = table.at;
  copy_all(shared.weights, weights, WINDOW_CHUNKS * MATRIX_PIECES, WARPGROUPS * WARPGROUP);
  Buffers buffers = BUFFERS_0;
  STAGE_MEMBER(buffers, shared.parameters, parameters_0);
  await_own_copies();
  publish_to_async_units();
  barrier(CLK_LOCAL_MEM_FENCE);

  local Patch* patch = &shared.patches[warp_id() / 4];
  const Tensor tiles = {.height = DIVIDE_UP(OUTPUT.height, TILE),
                        .width = DIVIDE_UP(OUTPUT.width, TILE)};
  PieceParameters parameters[PASS_CHUNKS];
  FOR_CHUNKS(chunk, PASS_CHUNKS)
  stem_load(sizes, parameters[chunk], buffers, (4 * chunk + lane_id() % 4) * PIECE_CHANNELS);
  Peak peak = 0;
  FOR_OWN_TURNS(turn, cell_count(tiles, images, 1)) {
    const Cell tile = cell_at(tiles, turn, 1);
    const Cell corner = {tile.image, tile.y * TILE, tile.x * TILE};
    const Cell first = under_tap(POOL, corner, 0, 0);
    uint4 lines[LINES];
    load_lines(sizes, lines, buffers.tensors[0], first, 0);
    UNROLL for (int block = 0; block < 4; ++block) {
      if (block < 3) load_lines(sizes, lines, buffers.tensors[0], first, block + 1);
      convolve_block(sizes, *patch, weights_descriptor(shared.weights), buffers, parameters, lines,
                     first, block, &peak);
    }
    sync_warpgroup();
    pool_patch(sizes, *patch, OUTPUT_DATA, corner);
    sync_warpgroup();
  }
  report_peak(buffers.overflow, peak);
}
