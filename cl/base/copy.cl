// Copies vectors and does nothing else, to measure the memory's speed.
#include "base/common.h"

kernel WORK_GROUP(GROUP_SIZE) void copy(global const Floats* from, global Floats* to, int count) {
  FOR_OWN_INDICES(index, count) to[index] = from[index];
}
