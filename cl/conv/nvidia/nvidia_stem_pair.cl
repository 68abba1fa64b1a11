// A network's first two padded 3x3 convolutions on Hopper's tensor cores: from a picture of up to
// four channels to 64, and from those to 64 again, perhaps pooled. The map between them, the
// largest of the network, never reaches memory. Any layout out.
//
// Each of the WARPGROUPS takes strips of 8 x HEIGHT window positions on its own, so that one
// multiplies while the others load and store. For a strip it makes the first layer's patch, which
// is a pixel larger all round, in local memory as [piece][pixel]. There 8 pixels of a row are one
// block of a right matrix, the next row is the next block, and a tap is only another address.
//
// Weights stay in local memory as swizzled matrices of 64 outputs by 128 bytes. The first layer has
// one, over [tap row][4 pixels][4 channels]; the second has one for each tap.
//
// FIRST_PRODUCT, SECOND_PRODUCT  one instruction of each layer
#include "conv/nvidia/fragments.h"
#include "conv/nvidia/hopper.h"

#define MATRIX_PIECES (64 * 128 / 16)
#define PATCH_WIDTH 10
#define PATCH_PIXELS (PATCH_WIDTH * (HEIGHT + 2))
// So long that the four pieces which neighbouring work-items store fall into different banks.
#define PLANE (ROUND_UP(PATCH_PIXELS, 8) + 2)
#define PATCH_BLOCKS DIVIDE_UP(PATCH_PIXELS, 64)

typedef struct {
  uint4 weights[1 + 9][MATRIX_PIECES];
  uint4 patches[WARPGROUPS][8][PLANE];
} Shared;

// The strips of an image, as the pixels of a small map.
INLINE Tensor strip_map(Sizes sizes) {
  const Tensor map = {.height = DIVIDE_UP(layer_0(sizes).output.height, HEIGHT),
                      .width = DIVIDE_UP(layer_0(sizes).output.width, 8)};
  return map;
}

// A work-item's first row of a block. The compiler cannot see that it stays the same, or it would
// keep all that follows from it in registers throughout.
INLINE int first_row(void) {
  int row = get_local_id(0) / WARP % 4 * 16 + lane_id() / 4;
  __asm__ volatile("" : "+r"(row));
  return row;
}

INLINE Cell patch_cell(Cell corner, uint pixel) {
  const Cell cell = {corner.image, corner.y - 1 + pixel / PATCH_WIDTH,
                     corner.x - 1 + pixel % PATCH_WIDTH};
  return cell;
}

// Of each tap row, a work-item holds one pixel for each of its two rows. The fourth has no weights.
INLINE void load_windows(Sizes sizes, uint4 windows[3], global const void* input, Cell corner,
                         int row) {
  UNROLL for (int tap_y = 0; tap_y < 3; ++tap_y) {
    uint2 pixels[2] = {(uint2)0, (uint2)0};
    UNROLL for (int side = 0; side < 2; ++side) {
      const Cell cell = under_tap(layer_0(sizes).window, patch_cell(corner, row + 8 * side), tap_y,
                                  lane_id() % 4);
      if (contains(layer_0(sizes).input, cell.y, cell.x))
        pixels[side] = *(global const uint2*)address_of(layer_0(sizes).input, input, cell, 0);
    }
    windows[tap_y] = (uint4)(pixels[0].x, pixels[1].x, pixels[0].y, pixels[1].y);
  }
}

INLINE void store_in_patch(Sizes sizes, local uint4 patch[8][PLANE], const Sum sums[32],
                           Buffers buffers, Cell corner, int row, Peak* peak) {
  UNROLL for (int span = 0; span < 2; ++span) {
    const int piece = 4 * span + lane_id() % 4;
    const int channel = min(8 * piece, layer_0(sizes).output.stored_channels - 8);
    UNROLL for (int side = 0; side < 2; ++side) {
      const int pixel = row + 8 * side;
      const Cell cell = patch_cell(corner, pixel);
      uint2 quads[2] = {(uint2)0, (uint2)0};
      Peak own = *peak;
      UNROLL for (int four = 0; four < 2; ++four) {
        const Sum* sum = sums + 8 * (2 * span + four) + 2 * side;
        const ChannelParameters parameters =
            load_parameters(layer_0(sizes), buffers.parameters, channel + 4 * four);
        quads[four] = packed_quad(layer_0(sizes),
                                  result_of_0(sizes, buffers, parameters, cell, channel + 4 * four,
                                              (Sums)(sum[0], sum[1], sum[4], sum[5])),
                                  &own)
                          .lo;
      }
      const bool inside = contains(layer_0(sizes).output, cell.y, cell.x);
      if (inside) *peak = own;
      if (pixel < PATCH_PIXELS)
        patch[piece][pixel] = inside ? (uint4)(quads[0], quads[1]) : (uint4)0;
    }
  }
}

#define CLEAR(sums, count)                               \
  UNROLL for (int index = 0; index < (count); ++index) { \
    (sums)[index] = 0;                                   \
    PIN((sums)[index]);                                  \
  }

// Two blocks at a time, since each product may wait behind another warpgroup's.
INLINE void make_patch(Sizes sizes, local uint4 patch[8][PLANE], ulong weights, Buffers buffers,
                       Cell corner, Peak* peak) {
  const int row = first_row();
  uint4 windows[PATCH_BLOCKS][3];
  UNROLL for (int block = 0; block < PATCH_BLOCKS; ++block)
      load_windows(sizes, windows[block], buffers.tensors[0], corner, row + 64 * block);
  UNROLL for (int first = 0; first < PATCH_BLOCKS; first += 2) {
    const int blocks = min(2, PATCH_BLOCKS - first);
    Sum sums[2][32];
    UNROLL for (int block = 0; block < blocks; ++block) CLEAR(sums[block], 32) begin_products();
    UNROLL for (int tap_y = 0; tap_y < 3; ++tap_y) {
      UNROLL for (int block = 0; block < blocks; ++block)
          FIRST_PRODUCT(sums[block], windows[first + block][tap_y], weights + 2 * tap_y);
    }
    await_products();
    UNROLL for (int block = 0; block < blocks; ++block) {
      UNROLL for (int index = 0; index < 32; ++index) PIN(sums[block][index]);
      store_in_patch(sizes, patch, sums[block], buffers, corner, row + 64 * (first + block), peak);
    }
  }
}

INLINE void multiply_patch(Sizes sizes, Sum sums[4 * HEIGHT], ulong weights,
                           local uint4 patch[8][PLANE]) {
  const ulong pixels = matrix_descriptor(shared_address(patch), 16 * PLANE, 16 * PATCH_WIDTH);
  CLEAR(sums, 4 * HEIGHT)
  begin_products();
  UNROLL for (int tap = 0; tap < 9; ++tap) {
    UNROLL for (int piece = 0; piece < layer_1(sizes).input.stored_channels / 8; piece += 2) {
      SECOND_PRODUCT(sums, weights + (1 + tap) * MATRIX_PIECES + piece,
                     pixels + piece * PLANE + tap / 3 * PATCH_WIDTH + tap % 3);
    }
  }
  await_products();
  UNROLL for (int index = 0; index < 4 * HEIGHT; ++index) PIN(sums[index]);
}

// Fragment number `y` is a row of the strip. Pooled, four of them make one of two rows by four
// cells.
INLINE Sums fragment_at(Sizes sizes, const Sum* sums, int y) {
  const Sum* own = sums + 4 * y;
  if (!layer_1(sizes).pooled) return (Sums)(own[0], own[1], own[2], own[3]);
  return larger_sums(
      larger_sums((Sums)(own[0], own[8], own[2], own[10]), (Sums)(own[1], own[9], own[3], own[11])),
      larger_sums((Sums)(own[4], own[12], own[6], own[14]),
                  (Sums)(own[5], own[13], own[7], own[15])));
}

INLINE void finish_strip(Sizes sizes, const Sum sums[4 * HEIGHT], Buffers buffers, Cell corner,
                         Peak* peak) {
  const int channel = get_local_id(0) / WARP % 4 * 16 + quad_channel();
  const bool stored = channel < layer_1(sizes).output.stored_channels;
  const ChannelParameters parameters =
      load_parameters(layer_1(sizes), buffers.parameters, stored ? channel : 0);
  UNROLL for (int y = 0; y < HEIGHT; y += corner_count(layer_1(sizes))) {
    const Sums four = gather_quad(fragment_at(sizes, sums, y));
    const Cell pooled = {corner.image, (corner.y + y) / 2 + quad_cell() % 2,
                         corner.x / 2 + quad_cell() / 2};
    const Cell cell =
        layer_1(sizes).pooled ? pooled : (Cell){corner.image, corner.y + y, corner.x + quad_cell()};
    if (!stored || !contains(layer_1(sizes).output, cell.y, cell.x)) continue;
    store_quad(layer_1(sizes), address_of(layer_1(sizes).output, buffers.output, cell, channel),
               result_of_1(sizes, buffers, parameters, cell, channel, four), peak);
  }
}

kernel WORK_GROUP(WARPGROUPS* WARPGROUP) void convolve(LAYER_PARAMETERS, MEMBER_PARAMETERS,
                                                       global const uint4* first_weights,
                                                       global const uint4* second_weights) {
  local Shared shared __attribute__((aligned(1024)));
  const Sizes sizes = table.at;
  copy_all(shared.weights[0], first_weights, MATRIX_PIECES, WARPGROUPS * WARPGROUP);
  copy_all(shared.weights[1], second_weights, 9 * MATRIX_PIECES, WARPGROUPS * WARPGROUP);
  await_own_copies();
  publish_to_async_units();
  barrier(CLK_LOCAL_MEM_FENCE);

  const int warpgroup = warp_id() / 4;
  const ulong weights = swizzled_descriptor(shared_address(shared.weights), 128);
  const uint count = cell_count(strip_map(sizes), images, 1);
  Peak first_peak = 0, second_peak = 0;
#pragma unroll 1
  for (uint turn = warpgroup * get_num_groups(0) + get_group_id(0); turn < count;
       turn += WARPGROUPS * get_num_groups(0)) {
    const Cell strip = cell_at(strip_map(sizes), turn, 1);
    const Cell corner = {strip.image, strip.y * HEIGHT, strip.x * 8};
    // Until every warp has had its products, the patch is still being read.
    sync_some(1 + warpgroup, WARPGROUP);
    make_patch(sizes, shared.patches[warpgroup], weights, BUFFERS_0, corner, &first_peak);
    publish_to_async_units();
    sync_some(1 + warpgroup, WARPGROUP);
    Sum sums[4 * HEIGHT];
    multiply_patch(sizes, sums, weights, shared.patches[warpgroup]);
    finish_strip(sizes, sums, BUFFERS_1, corner, &second_peak);
  }
  report_peak(BUFFERS_0.overflow, first_peak);
  report_peak(BUFFERS_1.overflow, second_peak);
}
