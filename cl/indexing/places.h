// Follows an Indexing of graph/indexing.hpp, whose indices are INPUT.
//
// START, FIRST_INDEX  its views, as functions of a step
// NEXT_INDEX          from one of a step's indices to the next
// FOR_AXES            applies a macro to the length and the stride of each indexed axis
#include "indexing/values.h"

#define MOVE_ALONG(size, stride)                                                            \
  {                                                                                         \
    const int index = integer_at_offset(INPUT, indices, offset_of_index(INPUT, image, at)); \
    if (index < -(size) || index >= (size)) return stop(overflow, BAD_INDEX) - 1;           \
    place += (index < 0 ? index + (size) : index) * (stride);                               \
    at += NEXT_INDEX;                                                                       \
  }

// -1 for an index that is out of range.
INLINE int place_at(Sizes sizes, global const void* indices, int image, uint turn,
                    Overflow overflow) {
  int place = START(turn), at = FIRST_INDEX(turn);
  FOR_AXES(MOVE_ALONG)
  return place;
}
