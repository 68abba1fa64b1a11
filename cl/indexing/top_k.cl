// The best channels of each cell, in order. A value and its channel make one key, so no two keys
// of a row are equal, and a key's place is the number of those that beat it:
//
//   row      | run | run | run | run | ...     sort_runs keeps the best of each
//             \____________________/
//                     run                      merge_runs does so for FAN_IN runs, until one is
//                     left
//
// On a GPU every key finds its own place, and no work-item waits for another. A CPU's row is one
// run, which passes through a heap. A run has `room` for keys, and a count of those that it holds.
//
// LARGEST_FIRST, HAS_FLOOR, FLOOR  as in TopK
#include "indexing/values.h"

#define ROWS cell_count(INPUT, images, 1)
#define RUN_PARAMETERS LAYER_PARAMETERS, global ulong *keys, global int *counts, int runs, int room

// 0 for a value that takes no part. Keys order as their values do.
INLINE ulong key_at(Sizes sizes, global const void* input, Cell cell, int channel) {
  const uint offset = offset_of(INPUT, cell, channel);
  const float value = real_at_offset(INPUT, input, offset);
  if (HAS_FLOOR && !(value > FLOOR)) return 0;
  const uint bits = value == 0 ? 0 : isnan(value) ? INT_MAX : as_uint(value);
  uint order = bits >> 31 ? ~bits : bits | 1u << 31;
  if (INPUT.element == I32) order = integer_at_offset(INPUT, input, offset) ^ 1u << 31;
  return upsample(LARGEST_FIRST ? order : ~order, ~(uint)channel);
}

#if ON_CPU
// Puts `key` in place of the one at `at`, in a heap whose least key is its first.
INLINE void sink(global ulong* heap, int size, int at, ulong key) {
  for (int child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
    child += child + 1 < size && heap[child + 1] < heap[child];
    if (key < heap[child]) break;
    heap[at] = heap[child];
  }
  heap[at] = key;
}

kernel WORK_GROUP(GROUP_SIZE) void sort_runs(RUN_PARAMETERS, int extent) {
  const Sizes sizes = table.at;
  const Cell cell = cell_at(INPUT, get_global_id(0), 1);
  global ulong* heap = keys + get_global_id(0) * room;
  int size = 0, channel = 0;
  for (; channel < extent && size < room; ++channel) {
    heap[size] = key_at(sizes, input, cell, channel);
    size += heap[size] != 0;
  }
  for (int at = size / 2 - 1; at >= 0; --at) sink(heap, size, at, heap[at]);
  for (; channel < extent; ++channel) {
    const ulong key = key_at(sizes, input, cell, channel);
    if (key > heap[0]) sink(heap, size, 0, key);
  }
  counts[get_global_id(0)] = size;
  while (--size > 0) {
    const ulong last = heap[size];
    heap[size] = heap[0];
    sink(heap, size, 0, last);
  }
}
#else
// A work-group takes as many runs of that `extent` as it has work-items for.
kernel WORK_GROUP(GROUP_SIZE) void sort_runs(RUN_PARAMETERS, int extent) {
  local ulong tile[GROUP_SIZE];
  const Sizes sizes = table.at;
  const int item = get_local_id(0), own = item % extent;
  const uint run = get_group_id(0) * (GROUP_SIZE / extent) + item / extent;
  const bool has_run = item / extent < GROUP_SIZE / extent && run < ROWS * runs;
  const int channel = run % runs * extent + own;
  const ulong key = has_run && channel < INPUT.channels
                        ? key_at(sizes, input, cell_at(INPUT, run / runs, 1), channel)
                        : 0;
  tile[item] = key;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!has_run || (key == 0 && own > 0)) return;
  int place = 0, count = 0;
  for (int other = item - own; other < item - own + extent; ++other) {
    place += tile[other] > key;
    count += tile[other] != 0;
  }
  if (key != 0 && place < room) keys[(size_t)run * room + place] = key;
  if (own == 0) counts[run] = min(count, room);
}

// The searches of all the runs go in step, so that their loads overlap.
kernel WORK_GROUP(GROUP_SIZE) void merge_runs(RUN_PARAMETERS, global ulong* merged_keys,
                                              global int* merged_counts, int merged_room) {
  const Sizes sizes = table.at;
  const uint run = get_global_id(0) / room, own = get_global_id(0) % room;
  if (run >= ROWS * runs || (own > 0 && own >= counts[run])) return;
  const int in_row = run % runs, first_in_row = in_row / FAN_IN * FAN_IN;
  const uint first = run - in_row + first_in_row;
  const size_t merged = run / runs * DIVIDE_UP(runs, FAN_IN) + in_row / FAN_IN;
  int held[FAN_IN], beaten_by[FAN_IN], total = 0, longest = 1;
  UNROLL for (int other = 0; other < FAN_IN; ++other) {
    held[other] = first_in_row + other < runs ? counts[first + other] : 0;
    beaten_by[other] = 0;
    total += held[other];
    longest = max(longest, held[other]);
  }
  if (run == first && own == 0) merged_counts[merged] = min(total, merged_room);
  if (own >= counts[run]) return;

  const ulong key = keys[get_global_id(0)];
  int place = 0;
  for (int stride = 1 << (31 - clz(longest)); stride > 0 && place < merged_room; stride /= 2) {
    ulong rivals[FAN_IN];
    UNROLL for (int other = 0; other < FAN_IN; ++other) {
      const int reach = beaten_by[other] + stride;
      rivals[other] = reach <= held[other] ? keys[(size_t)(first + other) * room + reach - 1] : 0;
    }
    UNROLL for (int other = 0; other < FAN_IN; ++other) {
      beaten_by[other] += rivals[other] > key ? stride : 0;
      place += rivals[other] > key ? stride : 0;
    }
  }
  if (place < merged_room) merged_keys[merged * merged_room + place] = key;
}
#endif

INLINE float listed(Sizes sizes, global const ulong* keys, global const int* counts, int room,
                    Cell cell, int channel) {
  const size_t row = (cell.image * OUTPUT.height + cell.y) * OUTPUT.width + cell.x;
  return as_float(channel < counts[row] ? ~(int)keys[row * room + channel] : -1);
}

kernel WORK_GROUP(GROUP_SIZE) void list_channels(RUN_PARAMETERS) {
  const Sizes sizes = table.at;
  STORE_OWN_VECTORS(listed(sizes, keys, counts, room, cell, channel))
}
