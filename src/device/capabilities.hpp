#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "cnn/device.hpp"

namespace cnn {

/// The ways in which a kernel can multiply, the least capable first. All but the first are reached
/// through an extension, a compiler's builtin or inline assembly, and so may not build.
enum class Instructions {
  portable,
  avx2,
  avx512_bw,
  avx512_vnni,
  avx512_bf16,
  amx,
  halves,
  amd_half_dots,
  byte_dots,
  amd_signed_dots,
  amd_mixed_dots,
  dp4a,
  xmx_8,
  xmx_16,
  rdna3_wmma,
  rdna4_wmma,
  turing_mma,
  mma_sync,
  tensor_maps,
  wgmma
};

std::string_view to_string(Instructions instructions);

/// All that the algorithms know of a device.
struct Capabilities {
  DeviceInfo info;
  bool discrete = false;  ///< Its memory is its own.
  int vector_width = 4;   ///< Floats in one of a CPU's registers.
  int largest_work_group = 1;
  std::size_t local_bytes = 0;
  std::size_t largest_buffer = 0;
  /// A GPU's work-item can hold 250 floats. Otherwise kernels keep to about half as many.
  bool has_many_registers = false;
  bool has_fma = false;  ///< Known to, whether or not its compiler defines FP_FAST_FMAF.
  bool runs_long_loops = true;
  bool builtin_prefetch = false;
  bool binaries_save_time = true;  ///< Whether to keep built programs on disk.
  bool builds_in_turn = false;     ///< A process builds one program at a time.
  bool builds_collide = false;     ///< One can fail while another process builds the same source.
  /// A work-group sees what another wrote before an atomic operation.
  bool groups_may_wait = false;
  bool failures_spread = false;  ///< After an aborted command, every later one fails too.
  std::set<Instructions> instructions{Instructions::portable};
  std::set<std::string, std::less<>> withdrawn;  ///< The algorithms that failed their trial.

  /// Whether to give each core one long-running work-item. Otherwise it is driven as a GPU is.
  [[nodiscard]] bool is_cpu() const { return info.kind == DeviceKind::cpu && runs_long_loops; }
  [[nodiscard]] bool has(Instructions wanted) const { return instructions.contains(wanted); }

  /// Why the device cannot offer a precision; empty if it can.
  [[nodiscard]] std::string obstacle(Precision precision) const;
};

}  // namespace cnn
