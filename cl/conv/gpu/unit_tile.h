// A work-group's tile of a matrix product, over any matrix unit. Mirrors
// ops/conv/gpu/unit_tiling.hpp.
//
//                      TILE_CELLS
//                +--------+--------+      A warp is the LANES that run one instruction. It owns
//  TILE_CHANNELS |  warp  |  warp  |      CHANNEL_FRAGMENTS x CELL_FRAGMENTS of the instruction's
//                +--------+--------+      results, of which each lane holds ITEM_CHANNELS x
//                |  warp  |  warp  |      ITEM_CELLS sums.
//                +--------+--------+
//
// The sum goes through local memory in chunks of 64 bytes, DEPTH at a time. Its order is free, so a
// lane reads whole pieces and gives each instruction the next words. The host puts the weights in
// the order that this asks for, and so that a lane's channels make whole vectors.
//
// Neighbouring windows overlap. If ROW_TAPS is 3, a stage holds the middle column of each, and
// serves for three chunks of weights: a cell reads the row before its own, its own, and the one
// after.
//
// LANE_CHANNELS, LANE_CELLS        the sums that a lane has of one instruction
// SUM_INDEX(channel, cell)         where those are in its Fragment
// CHANNEL_LANES, CHANNEL_LANE(l)   the lanes that differ in their channels, and which lane l is
// UNIT_CELLS, SUM_CELL(l, cell)    an instruction's cells, and which of them those of lane l are
// VALUE_CELL(l)                    the cell whose values lane l gives
// VALUE_PARTS, VALUE_PART(l)       the lanes that share those, and which lane l is
// WEIGHT_SLOTS, WEIGHT_SLOT(l)     the lanes that differ in their weights, and which lane l is
// VALUE_WORDS, WEIGHT_WORDS        what a lane gives to one instruction
// VALUE_FLIP                       128 if the unit takes only signed bytes, or else 0
// VALUE_ZERO, WEIGHT_ZERO          what to take from each byte before it is multiplied
#include "conv/convolution.h"
#include "conv/gpu/units.h"

#define CHUNK_PIECES 4
#define CHANNEL_FRAGMENTS (ITEM_CHANNELS / LANE_CHANNELS)
#define CELL_FRAGMENTS (ITEM_CELLS / LANE_CELLS)
#define CHANNEL_WARPS (TILE_CHANNELS / (CHANNEL_LANES * ITEM_CHANNELS))
#define TILE_ITEMS (TILE_CHANNELS * TILE_CELLS / (ITEM_CHANNELS * ITEM_CELLS))

// A turn is the instructions that use up the fewest whole pieces of values.
#define TURN_INSTRUCTIONS DIVIDE_UP(4, VALUE_WORDS)
#define TURN_VALUES (TURN_INSTRUCTIONS * VALUE_WORDS / 4)
#define TURN_WEIGHTS (TURN_INSTRUCTIONS * WEIGHT_WORDS / 4)
#define TURNS (CHUNK_PIECES / (VALUE_PARTS * TURN_VALUES))

// The row that holds only padding, for a cell that has no such neighbour.
#define PADDING_ROW TILE_CELLS
#define CHUNK_WEIGHTS (TILE_CHANNELS * CHUNK_PIECES)
#define STAGE_WEIGHTS (DEPTH * ROW_TAPS * CHUNK_WEIGHTS)

typedef struct {
  uint4 values[DEPTH][(TILE_CELLS + (ROW_TAPS > 1)) * CHUNK_PIECES];
  uint4 weights[STAGE_WEIGHTS];  // [chunk][tap][fragment][piece][slot]
} Stage;

// If ROW_TAPS is 3, where a lane's first piece of each row lies in a chunk.
typedef uint Neighbours[ROW_TAPS][CELL_FRAGMENTS];

typedef struct {
  Fragment of[CHANNEL_FRAGMENTS][CELL_FRAGMENTS];
  // The products with a cell, and with a channel, that holds only zero points.
  Fragment by_channel[CHANNEL_FRAGMENTS], by_cell[CELL_FRAGMENTS];
} TileSums;

#define SUM_AT(sums, channel, cell)                                              \
  ((Sum*)&(sums)->of[(channel) / LANE_CHANNELS][(cell) / LANE_CELLS])[SUM_INDEX( \
      (channel) % LANE_CHANNELS, (cell) % LANE_CELLS)]

INLINE uint unit_lane(void) { return (uint)get_local_id(0) % LANES; }
INLINE uint channel_warp(void) { return (uint)get_local_id(0) / LANES % CHANNEL_WARPS; }
INLINE uint first_warp_row(void) {
  return (uint)get_local_id(0) / (LANES * CHANNEL_WARPS) * CELL_FRAGMENTS * UNIT_CELLS;
}

// Where a work-item's cell, and its vector of channels, are in the tile.
INLINE uint item_row(int cell) {
  return first_warp_row() + cell / LANE_CELLS * UNIT_CELLS +
         SUM_CELL(unit_lane(), cell % LANE_CELLS);
}

INLINE uint item_channel(int vector) {
  return channel_warp() * CHANNEL_LANES * ITEM_CHANNELS +
         (vector * CHANNEL_LANES + CHANNEL_LANE(unit_lane())) * VECTOR_WIDTH;
}

// A row's pieces trade places, so that one piece of eight rows covers all the banks.
INLINE uint value_place(uint row, uint piece) {
  return row * CHUNK_PIECES + (piece ^ row % UNIT_CELLS / 2 % CHUNK_PIECES);
}

INLINE uint first_own_piece(void) { return VALUE_PART(unit_lane()) * TURNS * TURN_VALUES; }

// Within a chunk's weights.
INLINE uint weight_place(int fragment, int piece) {
  return ((channel_warp() * CHANNEL_FRAGMENTS + fragment) * TURNS * TURN_WEIGHTS + piece) *
             WEIGHT_SLOTS +
         WEIGHT_SLOT(unit_lane());
}

INLINE void clear_sums(TileSums* sums) {
  FOR(channels, CHANNEL_FRAGMENTS) sums->by_channel[channels] = 0;
  FOR(cells, CELL_FRAGMENTS) sums->by_cell[cells] = 0;
  FOR(channel, ITEM_CHANNELS) FOR(cell, ITEM_CELLS) SUM_AT(sums, channel, cell) = 0;
}

INLINE uint4 value_piece(local const uint4* chunk, const uint* neighbours, int fragment,
                         uint piece) {
  if (ROW_TAPS > 1) return chunk[neighbours[fragment] ^ piece];
  // So that the fragments share one address.
  return (chunk + first_warp_row() * CHUNK_PIECES +
          value_place(VALUE_CELL(unit_lane()),
                      first_own_piece() + piece))[fragment * UNIT_CELLS * CHUNK_PIECES];
}

INLINE void multiply_turn(TileSums* sums, local Stage* stage, const Neighbours neighbours,
                          int chunk, int tap, int turn) {
  uint values[CELL_FRAGMENTS][4 * TURN_VALUES], zeros[2][16];
  FOR(word, 16) zeros[0][word] = EACH_BYTE(VALUE_ZERO - VALUE_FLIP);
  FOR(word, 16) zeros[1][word] = EACH_BYTE(WEIGHT_ZERO);
  FOR(cells, CELL_FRAGMENTS) FOR(piece, TURN_VALUES) {
    spread(values[cells] + 4 * piece,
           value_piece(stage->values[chunk], neighbours[tap], cells, turn * TURN_VALUES + piece));
  }
  local const uint4* own_weights =
      stage->weights + weight_place(0, 0) + (chunk * ROW_TAPS + tap) * CHUNK_WEIGHTS;
  FOR(channels, CHANNEL_FRAGMENTS) {
    uint weights[4 * TURN_WEIGHTS];
    FOR(piece, TURN_WEIGHTS) {
      spread(weights + 4 * piece,
             own_weights[((channels * TURNS + turn) * TURN_WEIGHTS + piece) * WEIGHT_SLOTS]);
    }
    FOR(each, TURN_INSTRUCTIONS) {
      const uint* own = weights + each * WEIGHT_WORDS;
      FOR(cells, CELL_FRAGMENTS) {
        sums->of[channels][cells] =
            multiply_fragments(own, values[cells] + each * VALUE_WORDS, sums->of[channels][cells]);
      }
#if VALUE_ZERO != VALUE_FLIP
      sums->by_channel[channels] = multiply_fragments(own, zeros[0], sums->by_channel[channels]);
#endif
    }
  }
#if WEIGHT_ZERO != 0
  FOR(each, TURN_INSTRUCTIONS) FOR(cells, CELL_FRAGMENTS) {
    sums->by_cell[cells] =
        multiply_fragments(zeros[1], values[cells] + each * VALUE_WORDS, sums->by_cell[cells]);
  }
#endif
}

// Σ (v - a)(w - b) = Σ vw - Σ aw - Σ vb + Σ ab, over `terms` bytes.
INLINE void take_out_zero_points(TileSums* sums, int terms) {
#if INTEGER
  FOR(channels, CHANNEL_FRAGMENTS) FOR(cells, CELL_FRAGMENTS) {
    sums->of[channels][cells] =
        (sums->of[channels][cells] - sums->by_channel[channels]) -
        (sums->by_cell[cells] - terms * (VALUE_ZERO - VALUE_FLIP) * WEIGHT_ZERO);
  }
#endif
}
