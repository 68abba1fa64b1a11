// What the blocks share that keep their weights in local memory and their rows in registers, in
// halves or in bytes. Mirrors ops/conv/nvidia/held_rows.hpp.
//
// Of each chunk of its two rows, lane 4g + t holds piece t. That is how a warp loads and stores
// best, and weights are packed so that it is also how a product takes its left matrix and gives its
// sums. A matrix of weights is 64 outputs by one chunk, swizzled.
//
// ELEMENT        of every tensor
// WARPGROUPS     each takes tiles on its own, so that one multiplies while the others load and
// store HELD_PRODUCT   one instruction, with its left matrix in registers
#include "conv/nvidia/fragments.h"
#include "conv/nvidia/hopper.h"

#define MATRIX_PIECES (64 * 4)
#define VALUE_BYTES (INTEGER ? 1 : 2)
#define PIECE_CHANNELS (16 / VALUE_BYTES)
// Those that 64 channels make.
#define PASS_CHUNKS VALUE_BYTES

// Whether a piece lies past LAYER's last channel.
#define IS_SPARE(channel) \
  (LAYER.output.stored_channels % 64 != 0 && (channel) >= LAYER.output.stored_channels)

// Local memory is the bottleneck, so a work-item's rows share them.
typedef ChannelParameters PieceParameters[PIECE_CHANNELS / 4];

#define FOR_SIDES(side) UNROLL for (int side = 0; side < 2; ++side)
#define FOR_CHUNKS(chunk, count) UNROLL for (int chunk = 0; chunk < (count); ++chunk)

#define FOR_OWN_TURNS(turn, count)                                                          \
  _Pragma("unroll 1") for (uint turn = warp_id() / 4 * get_num_groups(0) + get_group_id(0); \
                           turn < (count); turn += WARPGROUPS * get_num_groups(0))

// The work-item's number within its warpgroup. The compiler cannot see that it stays the same, or
// it would keep all that follows from it in registers throughout.
INLINE uint own_item(void) {
  uint item = get_local_id(0) % WARPGROUP;
  __asm__ volatile("" : "+r"(item));
  return item;
}

INLINE void sync_warpgroup(void) { sync_some(1 + get_local_id(0) / WARPGROUP, WARPGROUP); }

// Through a shuffle, or the compiler would keep every descriptor in registers throughout.
INLINE uint fresh_address(local const void* pointer) {
  return from_first_lane(shared_address(pointer));
}

INLINE ulong weights_descriptor(local const uint4* matrices) {
  return swizzled_descriptor(fresh_address(matrices), 64);
}

#define STAGE_MEMBER(buffers, room, source) \
  (buffers).parameters = stage_parameters(room, source, sizeof(room) / 16, WARPGROUPS * WARPGROUP)

INLINE void clear_pass(Sum sums[32]) {
  UNROLL for (int index = 0; index < 32; ++index) {
    sums[index] = 0;
    PIN(sums[index]);
  }
}

INLINE void pin_pass(Sum sums[32]) {
  UNROLL for (int index = 0; index < 32; ++index) PIN(sums[index]);
}

// Starts the products of one chunk of the two rows.
INLINE void multiply_chunk(Sum sums[32], const uint4 pieces[2], ulong matrix) {
  HELD_PRODUCT(sums, (uint4)(pieces[0].x, pieces[1].x, pieces[0].y, pieces[1].y), matrix);
  HELD_PRODUCT(sums, (uint4)(pieces[0].z, pieces[1].z, pieces[0].w, pieces[1].w), matrix + 2);
}

// What stands for zero in a tensor.
INLINE uint4 padding_of(Tensor tensor) { return (uint)tensor.zero_point * 0x01010101; }
