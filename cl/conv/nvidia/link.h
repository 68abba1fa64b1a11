// What a chain lends to the kernels that are its links. Mirrors ops/conv/nvidia/link_text.hpp,
// which turns each into a function. Such a kernel may ask for its group and its global number only
// in its own body, where `table` is in reach.

// A work-group may read its inputs once a counter has reached a value. Zero is an open gate.
typedef struct {
  global const uint* counter;
  uint opens_at;
} LinkGate;

typedef struct {
  const int* at;
  uint own_group, all_groups;
  LinkGate gate;
  local uchar* memory;
} LinkTable;

// The load is ordered across work-groups, which OpenCL C 1.2 cannot ask for.
static inline __attribute__((always_inline)) void pass_link_gate(LinkGate gate) {
  if (gate.opens_at == 0) return;
  for (uint count = 0; get_local_id(0) == 0 && count < gate.opens_at;) {
    __asm__ volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                     : "=r"(count)
                     : "l"(gate.counter)
                     : "memory");
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
}

#define LINK_GROUP_SIZE 256

#define get_group_id(axis) table.own_group
#define get_num_groups(axis) table.all_groups
#define get_global_id(axis) (table.own_group * LINK_GROUP_SIZE + (uint)get_local_id(0))
