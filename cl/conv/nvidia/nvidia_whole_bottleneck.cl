// A residual block of at most 64 inner channels on Hopper's tensor cores, as held_rows.h describes:
// a pointwise layer that narrows, a padded 3x3 one, a pointwise one that widens, and perhaps a
// pointwise one on the shortcut. The input is read once and the output written once.
//
//   . . . . . . . . . .    A tile is 8x8 cells. The narrow layer takes the 36 cells round it as one
//   . x x x x x x x x .    block of rows and its own as another, and leaves a patch in local memory
//   . x x x x x x x x .    as [piece][pixel], where a tap is only another address. The tile's own
//   :                 :    input stays in registers for the shortcut.
//   . . . . . . . . . .
//
// INPUT_CHUNKS    of a pixel
// PASSES          of 64 outputs
// HAS_SHORTCUT    a convolution, of which or of the widening one the other is the held input
// SHORTCUT_ENDS   it is the shortcut's that gives the output
// ROLE_BUFFERS, ROLE_PARAMETERS
//                 of the members, in the order above
// LOADS_BOTH      the registers hold both blocks of the input at once
// PATCH_PRODUCT   one instruction of the middle layer
#define PATCH_WIDTH 10
// So long that the four pieces which neighbouring work-items store fall into different banks.
#define PLANE 106
#define HALO_CELLS 36

typedef uint4 Patch[4 * PASS_CHUNKS][PLANE];
typedef uint4 InputRows[INPUT_CHUNKS][2];

typedef struct __attribute__((aligned(1024))) {
  uint4 narrow[INPUT_CHUNKS * MATRIX_PIECES];
  uint4 middle[9 * PASS_CHUNKS * MATRIX_PIECES];
  uint4 widen[PASSES * PASS_CHUNKS * MATRIX_PIECES];
#if HAS_SHORTCUT
  uint4 shortcut[PASSES * INPUT_CHUNKS * MATRIX_PIECES];
#endif
  Patch patches[WARPGROUPS];
  narrow_Parameters of_narrow;
  middle_Parameters of_middle;
  widen_Parameters of_widen;
#if HAS_SHORTCUT
  shortcut_Parameters of_shortcut;
#endif
} Shared;

// A work-item's two rows of a block. They are found anew for each use, which saves registers.
typedef struct {
  Cell cells[2];
  int pixels[2];  // In the patch; negative for a row that is not used.
  bool inside[2];
  int piece;
} Places;

INLINE Places places_of(Sizes sizes, Cell corner, bool in_halo) {
  const uint item = own_item();
  Places places;
  places.piece = item % 4;
  FOR_SIDES(side) {
    int y = 1 + item / WARP * 2 + side, x = 1 + item / 4 % 8;
    const int number = 32 * side + item / 4;
    if (in_halo) {
      y = number < 20 ? number % 2 * 9 : number / 2 - 9;
      x = number < 20 ? number / 2 : number % 2 * 9;
    }
    const Cell cell = {corner.image, corner.y - 1 + y, corner.x - 1 + x};
    const bool is_used = !in_halo || number < HALO_CELLS;
    places.cells[side] = cell;
    places.pixels[side] = is_used ? y * PATCH_WIDTH + x : -1;
    places.inside[side] = is_used && contains(narrow_layer(sizes).input, cell.y, cell.x);
  }
  return places;
}

INLINE void load_rows(Sizes sizes, InputRows rows, global const void* input, const Places* places) {
  const Tensor tensor = narrow_layer(sizes).input;
  FOR_SIDES(side) {
    global const uint4* pieces =
        (global const uint4*)address_of(tensor, input, places->cells[side], 0) + places->piece;
    FOR_CHUNKS(chunk, INPUT_CHUNKS) {
      const bool is_stored = (4 * chunk + 4) * PIECE_CHANNELS <= tensor.stored_channels ||
                             (4 * chunk + places->piece) * PIECE_CHANNELS < tensor.stored_channels;
      rows[chunk][side] = 0;
      if (places->inside[side] && is_stored) rows[chunk][side] = pieces[4 * chunk];
    }
  }
}

INLINE void multiply_rows(Sum sums[32], InputRows rows, ulong matrices) {
  clear_pass(sums);
  begin_products();
  FOR_CHUNKS(chunk, INPUT_CHUNKS)
  multiply_chunk(sums, rows[chunk], matrices + chunk * MATRIX_PIECES);
}

INLINE void store_in_patch(Sizes sizes, local Patch patch, Sum sums[32], Buffers buffers,
                           const Places* places, Peak* peak) {
  pin_pass(sums);
  FOR_CHUNKS(chunk, PASS_CHUNKS) {
    const int piece = 4 * chunk + places->piece;
    PieceParameters parameters;
    narrow_load(sizes, parameters, buffers, piece * PIECE_CHANNELS);
    FOR_SIDES(side) {
      if (places->pixels[side] < 0) continue;
      Peak own = *peak;
      const uint4 values = narrow_piece(sizes, buffers, parameters, sums + 16 * chunk, side,
                                        places->cells[side], piece * PIECE_CHANNELS, 0, &own);
      if (places->inside[side]) *peak = own;
      patch[piece][places->pixels[side]] =
          places->inside[side] ? values : padding_of(middle_layer(sizes).input);
    }
  }
}

INLINE void multiply_patch(Sum sums[32], local Patch patch, ulong matrices) {
  const ulong pixels = matrix_descriptor(fresh_address(patch), 16 * PLANE, 16 * PATCH_WIDTH);
  clear_pass(sums);
  begin_products();
  UNROLL for (int tap = 0; tap < 9; ++tap) {
    UNROLL for (int piece = 0; piece < 4 * PASS_CHUNKS; piece += 2) {
      PATCH_PRODUCT(sums, pixels + piece * PLANE + tap / 3 * PATCH_WIDTH + tap % 3,
                    matrices + (tap * PASS_CHUNKS + piece / 4) * MATRIX_PIECES + piece % 4);
    }
  }
  await_products();
  pin_pass(sums);
}

typedef struct {
  Buffers narrow, middle, widen, shortcut;
  Peak peaks[4];
} Members;

INLINE void widen(Sizes sizes, local Shared* shared, Members* members, uint4 middle[PASS_CHUNKS][2],
                  InputRows rows, const Places* places) {
  UNROLL for (int pass = 0; pass < PASSES; ++pass) {
    Sum sums[32];
    clear_pass(sums);
#if HAS_SHORTCUT
    Sum beside[32];
    multiply_rows(beside, rows,
                  weights_descriptor(shared->shortcut) + pass * INPUT_CHUNKS * MATRIX_PIECES);
#else
    begin_products();
#endif
    FOR_CHUNKS(chunk, PASS_CHUNKS) {
      multiply_chunk(
          sums, middle[chunk],
          weights_descriptor(shared->widen) + (pass * PASS_CHUNKS + chunk) * MATRIX_PIECES);
    }
    await_products();
    pin_pass(sums);
#if HAS_SHORTCUT
    pin_pass(beside);
#endif
    FOR_CHUNKS(chunk, PASS_CHUNKS) {
      const int channel = 64 * pass + (4 * chunk + places->piece) * PIECE_CHANNELS;
      PieceParameters of_widen, of_shortcut;
      widen_load(sizes, of_widen, members->widen, channel);
#if HAS_SHORTCUT
      shortcut_load(sizes, of_shortcut, members->shortcut, channel);
#endif
      FOR_SIDES(side) {
        const Cell cell = places->cells[side];
        if (!places->inside[side] || channel >= OUTPUT.stored_channels) continue;
#define WIDENED(held)                                                                        \
  widen_piece(sizes, members->widen, of_widen, sums + 16 * chunk, side, cell, channel, held, \
              members->peaks + 2)
#define BESIDE(held)                                                                              \
  shortcut_piece(sizes, members->shortcut, of_shortcut, beside + 16 * chunk, side, cell, channel, \
                 held, members->peaks + 3)
#if !HAS_SHORTCUT
        const uint4 piece = WIDENED(rows[min(pass * PASS_CHUNKS + chunk, INPUT_CHUNKS - 1)][side]);
#elif SHORTCUT_ENDS
        const uint4 piece = BESIDE(WIDENED(0));
#else
        const uint4 piece = WIDENED(BESIDE(0));
#endif
        *(global uint4*)address_of(OUTPUT, members->widen.output, cell, channel) = piece;
      }
    }
  }
}

INLINE Cell corner_of_tile(Tensor tiles, uint index) {
  const Cell tile = cell_at(tiles, index, 1);
  return (Cell){tile.image, 8 * tile.y, 8 * tile.x};
}

kernel WORK_GROUP(WARPGROUPS* WARPGROUP) void convolve(LAYER_PARAMETERS, MEMBER_PARAMETERS,
                                                       global const uint4* weights) {
  local Shared shared;
  const Sizes sizes = table.at;
  copy_all((local uint4*)&shared, weights, (local uint4*)shared.patches - (local uint4*)&shared,
           WARPGROUPS * WARPGROUP);
  Members members = {ROLE_BUFFERS};
  global const float* const parameters[] = {ROLE_PARAMETERS};
  STAGE_MEMBER(members.narrow, shared.of_narrow, parameters[0]);
  STAGE_MEMBER(members.middle, shared.of_middle, parameters[1]);
  STAGE_MEMBER(members.widen, shared.of_widen, parameters[2]);
#if HAS_SHORTCUT
  STAGE_MEMBER(members.shortcut, shared.of_shortcut, parameters[3]);
#endif
  await_own_copies();
  publish_to_async_units();
  barrier(CLK_LOCAL_MEM_FENCE);

  local Patch* patch = &shared.patches[warp_id() / 4];
  const Tensor tiles = {.height = DIVIDE_UP(OUTPUT.height, 8), .width = DIVIDE_UP(OUTPUT.width, 8)};
  const uint count = cell_count(tiles, images, 1);
  FOR_OWN_TURNS(turn, count) {
    const Cell corner = corner_of_tile(tiles, IN_CACHE_ORDER(turn, count));
    InputRows around, rows;
    Sum sums[32];
    Places halo = places_of(sizes, corner, true), own = places_of(sizes, corner, false);
    load_rows(sizes, around, members.narrow.tensors[0], &halo);
    if (LOADS_BOTH) load_rows(sizes, rows, members.narrow.tensors[0], &own);
    multiply_rows(sums, around, weights_descriptor(shared.narrow));
    await_products();
    own = places_of(sizes, corner, false);
    if (!LOADS_BOTH) load_rows(sizes, rows, members.narrow.tensors[0], &own);
    // Until every warp has had its products, the last patch is still being read.
    sync_warpgroup();
    halo = places_of(sizes, corner, true);
    store_in_patch(sizes, *patch, sums, members.narrow, &halo, members.peaks);
    multiply_rows(sums, rows, weights_descriptor(shared.narrow));
    await_products();
    own = places_of(sizes, corner, false);
    store_in_patch(sizes, *patch, sums, members.narrow, &own, members.peaks);
    publish_to_async_units();
    sync_warpgroup();

    multiply_patch(sums, *patch, weights_descriptor(shared.middle));
    uint4 middle[PASS_CHUNKS][2];
    FOR_CHUNKS(chunk, PASS_CHUNKS) {
      const int channel = (4 * chunk + own.piece) * PIECE_CHANNELS;
      PieceParameters of_middle;
      middle_load(sizes, of_middle, members.middle, channel);
      FOR_SIDES(side) {
        Peak peak = members.peaks[1];
        middle[chunk][side] = middle_piece(sizes, members.middle, of_middle, sums + 16 * chunk,
                                           side, own.cells[side], channel, 0, &peak);
        if (own.inside[side]) members.peaks[1] = peak;
      }
    }
    own = places_of(sizes, corner, false);
    widen(sizes, &shared, &members, middle, rows, &own);
  }
  report_peak(members.narrow.overflow, members.peaks[0]);
  report_peak(members.middle.overflow, members.peaks[1]);
  report_peak(members.widen.overflow, members.peaks[2]);
  if (HAS_SHORTCUT) report_peak(members.shortcut.overflow, members.peaks[3]);
}
