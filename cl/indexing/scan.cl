// Running results along the channels of each cell. A row is cut into pieces, with a work-item for
// each: one launch finds their totals, and in the next each piece goes on from those before it.
// A GPU's pieces are about as long as they are many. A CPU's row is one piece.
//
// SPAN    one of the names below
// PIECE   channels in a piece
// PIECES  pieces in a row
#include "indexing/joins.h"

enum { INCLUSIVE, EXCLUSIVE, WHOLE };

#define FOR_PIECE(channel, piece) \
  for (int channel = (piece)*PIECE; channel < min(((piece) + 1) * PIECE, INPUT.channels); ++channel)
#define VALUE_AT(channel) number_at_offset(INPUT, input, offset_of(INPUT, cell, channel))

kernel WORK_GROUP(GROUP_SIZE) void total_pieces(LAYER_PARAMETERS, global Number* totals) {
  const Sizes sizes = table.at;
  const uint index = get_global_id(0);
  if (index >= cell_count(OUTPUT, images, 1) * PIECES) return;
  const Cell cell = cell_at(OUTPUT, index / PIECES, 1);
  Number total = NEUTRAL;
  FOR_PIECE(channel, (int)(index % PIECES)) total = joined(total, VALUE_AT(channel));
  totals[index] = total;
}

kernel WORK_GROUP(GROUP_SIZE) void scan(LAYER_PARAMETERS, global const Number* totals) {
  const Sizes sizes = table.at;
  const Overflow overflow = {first_overflow, layer_number};
  const uint index = get_global_id(0);
  if (index >= cell_count(OUTPUT, images, 1) * PIECES) return;
  const Cell cell = cell_at(OUTPUT, index / PIECES, 1);
  const int piece = index % PIECES;
  if (SPAN == WHOLE && piece < PIECES - 1) return;

  Number total = NEUTRAL;
  for (int before = piece; before > 0; --before) total = joined(total, totals[index - before]);
  FOR_PIECE(channel, piece) {
    const Number grown = joined(total, VALUE_AT(channel));
    if (SPAN != WHOLE)
      put_real(sizes, OUTPUT_DATA, cell, channel,
               AS_RESULT(SPAN == INCLUSIVE ? grown : total, overflow), overflow);
    total = grown;
  }
  if (piece < PIECES - 1) return;
  if (SPAN == WHOLE) put_real(sizes, OUTPUT_DATA, cell, 0, AS_RESULT(total, overflow), overflow);
  for (int channel = OUTPUT.channels; channel < OUTPUT.stored_channels; ++channel)
    put_real(sizes, OUTPUT_DATA, cell, channel, 0, overflow);
}
