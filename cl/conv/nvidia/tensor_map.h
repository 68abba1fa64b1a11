// Tensor maps: 128 bytes that tell Hopper's copy engine how to load a box of a 4-D tensor, with a
// stride, a swizzle and zeros outside. A kernel can write one, so they need no CUDA call.
#include "conv/nvidia/hopper.h"

// The first axis counts 32-bit words, and each of the others is a distance in bytes apart.
typedef struct {
  uint size, box, stride;
  ulong pitch;
} MapAxis;

#define REPLACE(map, field, arguments)                                                     \
  __asm__ volatile("//@tensormap.replace.tile." field ".global.b1024.b32 [%0], " arguments \
                   ";" ::"l"(map)                                                          \
                   : "memory")

#define REPLACE_AXIS(map, number, axis)                                                      \
  __asm__ volatile("//@tensormap.replace.tile.global_dim.global.b1024.b32 [%0], " number     \
                   ", %1;\n"                                                                 \
                   "//@tensormap.replace.tile.box_dim.global.b1024.b32 [%0], " number        \
                   ", %2;\n"                                                                 \
                   "//@tensormap.replace.tile.element_stride.global.b1024.b32 [%0], " number \
                   ", %3;" ::"l"(map),                                                       \
                   "r"((axis).size), "r"((axis).box * (axis).stride), "r"((axis).stride)     \
                   : "memory")

// The box's rows are swizzled over their own length: 32, 64 or 128 bytes.
INLINE void write_tensor_map(global uint* map, global const void* tensor, const MapAxis axes[4]) {
  for (int word = 0; word < 32; ++word) map[word] = 0;
  __asm__ volatile(
      "//@tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;\n"
      "//@tensormap.replace.tile.global_stride.global.b1024.b64 [%0], 0, %2;\n"
      "//@tensormap.replace.tile.global_stride.global.b1024.b64 [%0], 1, %3;\n"
      "//@tensormap.replace.tile.global_stride.global.b1024.b64 [%0], 2, %4;" ::"l"(map),
      "l"(tensor), "l"(axes[1].pitch), "l"(axes[2].pitch), "l"(axes[3].pitch)
      : "memory");
  REPLACE(map, "rank", "3");      // Less one.
  REPLACE(map, "elemtype", "2");  // Unsigned words.
  REPLACE(map, "interleave_layout", "0");
  REPLACE(map, "fill_mode", "0");
  if (axes[0].box == 8) REPLACE(map, "swizzle_mode", "1");
  if (axes[0].box == 16) REPLACE(map, "swizzle_mode", "2");
  if (axes[0].box == 32) REPLACE(map, "swizzle_mode", "3");
  REPLACE_AXIS(map, "0", axes[0]);
  REPLACE_AXIS(map, "1", axes[1]);
  REPLACE_AXIS(map, "2", axes[2]);
  REPLACE_AXIS(map, "3", axes[3]);
  __asm__ volatile("//@fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
}

// Before a kernel's first use of a map.
INLINE void acquire_tensor_map(global const uint* map) {
  __asm__ volatile("//@fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map)
                   : "memory");
}

INLINE void copy_box(local void* target, global const uint* map, int word, Cell corner,
                     local Barrier* mbarrier) {
  __asm__ volatile(
      "//@cp.async.bulk.tensor.4d.shared::cluster.global.tile.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(shared_address(target)),
      "l"(map), "r"(word), "r"(corner.x), "r"(corner.y), "r"(corner.image),
      "r"(shared_address(mbarrier))
      : "memory");
}
