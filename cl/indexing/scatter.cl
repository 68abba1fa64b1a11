// Puts updates, INPUT_2, into a copy of INPUT_1. Each place first gets a list of the updates that
// aim at it, and then joins them in their own order, so no race shows in the result:
//
//   heads[place] -> next[update] -> next[update] -> -1
//
// Where an update replaces a value, the list is just the last one.
//
// UPDATES    their number in an image
// UPDATE_AT  where in INPUT_2 each lies
// SKIPS      as in Scatter
#include "indexing/joins.h"
#include "indexing/places.h"

#define PLACES (OUTPUT.channels * OUTPUT.height * OUTPUT.width)
#define LIST_PARAMETERS LAYER_PARAMETERS, global int *heads, global int *links

kernel WORK_GROUP(GROUP_SIZE) void clear_lists(LIST_PARAMETERS) {
  const Sizes sizes = table.at;
  FOR_OWN_INDICES(index, images * PLACES) heads[index] = -1;
}

kernel WORK_GROUP(GROUP_SIZE) void link_updates(LIST_PARAMETERS) {
  const Sizes sizes = table.at;
  FOR_OWN_INDICES(index, images * UPDATES) {
    const int image = index / UPDATES, update = index % UPDATES;
    if (SKIPS && integer_at_offset(INPUT, input,
                                   offset_of_index(INPUT, image, FIRST_INDEX(update))) == INT_MIN)
      continue;
    const int place =
        place_at(sizes, input, image, update, (Overflow){first_overflow, layer_number});
    if (place < 0) continue;
    if (HOW == BY_REPLACING) {
      atomic_max(heads + image * PLACES + place, update);
    } else {
      links[index] = atomic_xchg(heads + image * PLACES + place, update);
    }
  }
}

// Merges ever longer runs of a list in place, and returns its new head.
INLINE int in_order(global int* next, int head) {
  for (int run = 1, merges = 2; merges > 1; run *= 2) {
    int tail = -1;
    merges = 0;
    for (int left = head, right = head; left >= 0; left = right, ++merges) {
      int lefts = 0, rights = run;
      for (; lefts < run && right >= 0; ++lefts) right = next[right];
      while (lefts > 0 || (rights > 0 && right >= 0)) {
        const bool from_left = lefts > 0 && (rights == 0 || right < 0 || left < right);
        const int taken = from_left ? left : right;
        if (from_left) {
          left = next[taken], --lefts;
        } else {
          right = next[taken], --rights;
        }
        if (tail < 0) {
          head = taken;
        } else {
          next[tail] = taken;
        }
        tail = taken;
      }
    }
    next[tail] = -1;
  }
  return head;
}

INLINE float updated(Sizes sizes, global const void* data, global const void* updates,
                     global const int* heads, global int* next, Cell cell, int channel,
                     Overflow overflow) {
  if (channel >= OUTPUT.channels) return 0;
  Number result = number_at_offset(INPUT_1, data, offset_of(INPUT_1, cell, channel));
  int update = heads[cell.image * PLACES + index_of(OUTPUT, cell, channel)];
  // Only the rounding of real numbers depends on the order.
  if (!INTEGERS && HOW <= BY_PRODUCT && update >= 0) update = in_order(next, update);
  for (; update >= 0; update = HOW == BY_REPLACING ? -1 : next[update]) {
    const uint offset = offset_of_index(INPUT_2, cell.image, UPDATE_AT(update));
    result = joined(result, number_at_offset(INPUT_2, updates, offset));
  }
  return AS_RESULT(result, overflow);
}

kernel WORK_GROUP(GROUP_SIZE) void apply_updates(LIST_PARAMETERS) {
  const Sizes sizes = table.at;
  const Overflow overflow = {first_overflow, layer_number};
  STORE_OWN_VECTORS(updated(sizes, operand_1, operand_2, heads, links + cell.image * UPDATES, cell,
                            channel, overflow))
}
