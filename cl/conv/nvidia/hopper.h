// Hopper's asynchronous copies, barriers and warpgroup products, as inline PTX. The host turns
// lines that start with the mark of device/vendors.hpp from comments into instructions.
#include "conv/nvidia/warp.h"

#define WARPGROUP (4 * WARP)

// A barrier's phase ends once all its arrivals, and all the bytes that they announce, have come.
typedef ulong Barrier;

INLINE void init_barrier(local Barrier* mbarrier, int arrivals) {
  __asm__ volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(mbarrier)),
                   "r"(arrivals)
                   : "memory");
}

INLINE void arrive(local Barrier* mbarrier) {
  __asm__ volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(mbarrier))
                   : "memory");
}

INLINE void arrive_expecting(local Barrier* mbarrier, uint bytes) {
  __asm__ volatile(
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(mbarrier)),
      "r"(bytes)
      : "memory");
}

// Waits for the end of the latest phase of this parity. A new barrier has just ended an odd one.
INLINE void await(local Barrier* mbarrier, uint parity) {
  __asm__ volatile(
      "{\n.reg .pred ended;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
      "@!ended bra again;\n}" ::"r"(shared_address(mbarrier)),
      "r"(parity)
      : "memory");
}

INLINE void copy_in_bulk(local void* target, global const void* source, uint bytes,
                         local Barrier* mbarrier) {
  __asm__ volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(target)),
      "l"(source), "r"(bytes), "r"(shared_address(mbarrier))
      : "memory");
}

// A copy of 4, 8 or 16 bytes that this work-item does not wait for.
INLINE void copy_ahead(uint target, global const void* source, int bytes) {
  if (bytes == 16) {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(target), "l"(source)
                     : "memory");
  } else if (bytes == 8) {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(target), "l"(source)
                     : "memory");
  } else {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(target), "l"(source)
                     : "memory");
  }
}

INLINE void arrive_after_copies(local Barrier* mbarrier) {
  __asm__ volatile(
      "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_address(mbarrier))
      : "memory");
}

INLINE void sync_warp(void) { __asm__ volatile("bar.warp.sync -1;" ::: "memory"); }

// Shows this work-item's ordinary writes to later bulk copies and warpgroup products.
INLINE void publish_to_async_units(void) {
  __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Waits for the other work-items of `count` that name the same barrier, from 1 to 15.
INLINE void sync_some(int name, int count) {
  __asm__ volatile("bar.sync %0, %1;" ::"r"(name), "r"(count) : "memory");
}

// Three warpgroups start with 168 registers each. One gives up what the other two then take.
INLINE void give_up_registers(bool keep_some) {
  if (keep_some) {
    __asm__ volatile("//@setmaxnreg.dec.sync.aligned.u32 72;");
  } else {
    __asm__ volatile("//@setmaxnreg.dec.sync.aligned.u32 40;");
  }
}

INLINE void take_registers(bool leave_some) {
  if (leave_some) {
    __asm__ volatile("//@setmaxnreg.inc.sync.aligned.u32 216;");
  } else {
    __asm__ volatile("//@setmaxnreg.inc.sync.aligned.u32 232;");
  }
}

// A matrix in local memory, made of blocks of 8 rows by one piece.
INLINE ulong matrix_descriptor(uint address, uint bytes_between_pieces,
                               uint bytes_between_row_groups) {
  return upsample(bytes_between_row_groups / 16, bytes_between_pieces / 16 << 16 | address / 16);
}

// A matrix whose rows have 32, 64 or 128 bytes, swizzled. Each 8 lie one after another.
INLINE ulong spaced_descriptor(uint address, uint row_bytes, uint bytes_between_row_groups) {
  const uint mode = row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : 3;
  return upsample(mode << 30 | bytes_between_row_groups / 16, 1 << 16 | address / 16);
}

// The same where all do.
INLINE ulong swizzled_descriptor(uint address, uint row_bytes) {
  return spaced_descriptor(address, row_bytes, 8 * row_bytes);
}

// The same bytes as a right matrix whose rows are the terms of the sum. A row that is longer goes
// on in further such matrices, so many bytes apart.
INLINE ulong transposed_descriptor(uint address, uint row_bytes, uint bytes_between_matrices) {
  return swizzled_descriptor(address, row_bytes) + ((bytes_between_matrices / 16 - 1) << 16);
}

// What a row of such a matrix does to the numbers of its pieces, by exclusive or.
INLINE uint swizzle_of(uint row, uint row_bytes) {
  return row * row_bytes / 128 % (row_bytes / 16);
}

INLINE void begin_products(void) { __asm__ volatile("//@wgmma.fence.sync.aligned;" ::: "memory"); }

INLINE void commit_products(void) {
  __asm__ volatile("//@wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void await_committed_products(bool but_the_latest) {
  if (but_the_latest) {
    __asm__ volatile("//@wgmma.wait_group.sync.aligned 1;" ::: "memory");
  } else {
    __asm__ volatile("//@wgmma.wait_group.sync.aligned 0;" ::: "memory");
  }
}

INLINE void await_products(void) {
  commit_products();
  await_committed_products(false);
}

// Keeps the compiler from moving other uses of a sum across the products that own it.
#define PIN(sum) __asm__ volatile("" : SUM(sum)::"memory")
