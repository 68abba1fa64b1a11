// Non-maximum suppression. A work-group takes one list, a candidate for each work-item at a time:
//
//   1. Each tries its box against the survivors so far.
//   2. Each that is left notes its rivals: those before it in this turn that would suppress it.
//   3. In rounds, a box with a rival that survives is dropped, and one with no rival left survives.
//
// So the time follows the number of candidates, and the list ends as soon as the output is full.
//
// OVERLAP, CENTRED  as in Suppression
// HAS_CLASSES       INPUT_2 holds them
#include "indexing/values.h"

// Ties with the threshold must not depend on the compiler.
#pragma OPENCL FP_CONTRACT OFF

#define WORDS DIVIDE_UP(GROUP_SIZE, 32)
// Survivors whose loads overlap.
#define AT_ONCE (ON_CPU ? 1 : 8)

// Its two low coordinates, then its two high ones.
INLINE float4 box_at(Sizes sizes, global const void* boxes, Cell list, int number) {
  float sides[4];
  UNROLL for (int side = 0; side < 4; ++side) {
    sides[side] =
        real_at_offset(INPUT, boxes, offset_of(INPUT, (Cell){list.image, list.y, side}, number));
  }
  float ends[4];
  UNROLL for (int axis = 0; axis < 2; ++axis) {
    const float first = sides[axis], second = sides[axis + 2];
    ends[axis] = CENTRED ? first - second * 0.5f : fmin(first, second);
    ends[axis + 2] = CENTRED ? first + second * 0.5f : fmax(first, second);
  }
  return vload4(0, ends);
}

INLINE bool overlap_too_much(float4 a, float4 b) {
  const float width = SMALLER(a.z, b.z) - LARGER(a.x, b.x),
              height = SMALLER(a.w, b.w) - LARGER(a.y, b.y);
  if (!(width > 0 && height > 0)) return false;
  const float areas = (a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y);
  return divided(width * height, areas - width * height) > OVERLAP;
}

kernel WORK_GROUP(GROUP_SIZE) void suppress(LAYER_PARAMETERS, global float4* all_kept_boxes,
                                            global int* all_kept_classes) {
  local float4 boxes[GROUP_SIZE];
  local int classes[GROUP_SIZE];
  local uint undecided[WORDS], survivors[WORDS];
  const Sizes sizes = table.at;
  const Cell list = cell_at(OUTPUT, get_group_id(0), 1);
  global float4* kept_boxes = all_kept_boxes + get_group_id(0) * OUTPUT.channels;
  global int* kept_classes = all_kept_classes + get_group_id(0) * OUTPUT.channels;
  global int* output = (global int*)OUTPUT_DATA + offset_of(OUTPUT, list, 0);
  const int item = get_local_id(0), own_word = item / 32;
  const uint own_bit = 1u << item % 32;

  int kept = 0;
  for (int first = 0; first < INPUT_1.channels && kept < OUTPUT.channels &&
                      integer_at(INPUT_1, operand_1, list, first) >= 0;
       first += GROUP_SIZE) {
    const int candidate =
        first + item < INPUT_1.channels ? integer_at(INPUT_1, operand_1, list, first + item) : -1;
    const int number = max(candidate, 0) % INPUT.channels;
    const float4 box = box_at(sizes, input, list, number);
#if HAS_CLASSES
    const int label = integer_at(INPUT_2, operand_2, (Cell){list.image, list.y, 0}, number);
#else
    const int label = candidate / INPUT.channels;
#endif
    boxes[item] = box;
    classes[item] = label;
    if (item < WORDS) undecided[item] = survivors[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    bool is_open = candidate >= 0;
    for (int other = 0; other < kept && is_open; other += AT_ONCE) {
      float4 others[AT_ONCE];
      int labels[AT_ONCE];
      UNROLL for (int next = 0; next < AT_ONCE; ++next) {
        others[next] = kept_boxes[min(other + next, kept - 1)];
        labels[next] = kept_classes[min(other + next, kept - 1)];
      }
      UNROLL for (int next = 0; next < AT_ONCE; ++next) {
        if (labels[next] == label && overlap_too_much(box, others[next])) is_open = false;
      }
    }
    if (is_open) atomic_or(undecided + own_word, own_bit);
    barrier(CLK_LOCAL_MEM_FENCE);

    uint rivals[WORDS];
    UNROLL for (int word = 0; word < WORDS; ++word) {
      const uint before = word < own_word ? ~0u : word == own_word ? own_bit - 1 : 0;
      rivals[word] = 0;
      for (uint rest = is_open ? undecided[word] & before : 0; rest != 0;) {
        const int bit = 31 - clz(rest), other = 32 * word + bit;
        if (classes[other] == label && overlap_too_much(box, boxes[other]))
          rivals[word] |= 1u << bit;
        rest ^= 1u << bit;
      }
    }

    uint any_open;
    do {
      uint beaten = 0, waits = 0;
      any_open = 0;
      UNROLL for (int word = 0; word < WORDS; ++word) {
        beaten |= rivals[word] & survivors[word];
        waits |= rivals[word] & undecided[word];
        any_open |= undecided[word];
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      if (is_open && (beaten != 0 || waits == 0)) {
        is_open = false;
        atomic_and(undecided + own_word, ~own_bit);
        if (beaten == 0) atomic_or(survivors + own_word, own_bit);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    } while (any_open != 0);

    int place = kept + popcount(survivors[own_word] & (own_bit - 1));
    UNROLL for (int word = 0; word < WORDS; ++word) {
      place += word < own_word ? popcount(survivors[word]) : 0;
      kept += popcount(survivors[word]);
    }
    if ((survivors[own_word] & own_bit) != 0 && place < OUTPUT.channels) {
      kept_boxes[place] = box;
      kept_classes[place] = label;
      output[place] = candidate;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
  for (int place = min(kept, OUTPUT.channels) + item; place < OUTPUT.stored_channels;
       place += GROUP_SIZE)
    output[place] = -1;
}
