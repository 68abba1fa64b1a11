#include "device/vendors.hpp"

#include <cstdlib>
#include <filesystem>

#if defined(__x86_64__) && defined(__linux__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "core/cache_folder.hpp"
#include "core/fail.hpp"

namespace cnn {
namespace {

constexpr std::string_view pocl = "Portable Computing Language";

bool host_has_fma() {
#ifdef __x86_64__
  return __builtin_cpu_supports("fma");
#else
  return true;
#endif
}

/// Linux ends a process that uses AMX without having asked for it.
[[maybe_unused]] bool host_grants_amx() {
#if defined(__x86_64__) && defined(__linux__)
  constexpr unsigned bf16_and_int8 = 1U << 22 | 1U << 25;
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  unsigned other = 0;
  unsigned features = 0;
  return __get_cpuid_count(7, 0, &other, &other, &other, &features) != 0 &&
         (features & bf16_and_int8) == bf16_and_int8 &&
         syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return false;
#endif
}

/// A CPU device's name says nothing of these, so the host is asked.
void add_x86_instructions([[maybe_unused]] Capabilities& capabilities) {
#ifdef __x86_64__
  std::set<Instructions>& instructions = capabilities.instructions;
  const bool wide = capabilities.vector_width == 16;
  if (capabilities.vector_width == 8 && __builtin_cpu_supports("avx2")) {
    instructions.insert(Instructions::avx2);
  }
  if (wide && __builtin_cpu_supports("avx512bw")) instructions.insert(Instructions::avx512_bw);
  if (wide && __builtin_cpu_supports("avx512vnni")) instructions.insert(Instructions::avx512_vnni);
  if (wide && __builtin_cpu_supports("avx512bf16")) instructions.insert(Instructions::avx512_bf16);
  if (wide && host_grants_amx()) instructions.insert(Instructions::amx);
#endif
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace

void add_vendor_capabilities(Capabilities& capabilities) {
  const DeviceInfo& info = capabilities.info;
  // llvmpipe silently ends every loop of a work-item once they have made 65,535 turns between them.
  if (info.name.starts_with("llvmpipe")) capabilities.runs_long_loops = false;
  if (capabilities.is_cpu()) capabilities.has_fma = host_has_fma();
  if (info.platform == "NVIDIA CUDA") {
    capabilities.has_fma = true;
    capabilities.has_many_registers = true;
    capabilities.failures_spread = true;
    capabilities.builds_in_turn = true;
  }
  // PoCL keeps its own machine code on disk, and would make it a second time for a binary.
  if (info.platform == pocl) capabilities.binaries_save_time = false;
  // Intel's runtime rejects inline assembly. PoCL takes it, but drops OpenCL's own prefetch().
  if (info.platform == pocl && capabilities.is_cpu()) {
    capabilities.builtin_prefetch = true;
    capabilities.groups_may_wait = true;
    add_x86_instructions(capabilities);
  }
}

void require_room_to_build(const DeviceInfo& device) {
  constexpr std::uintmax_t least_mebibytes = 8;
  if (device.platform != pocl) return;
  const char* chosen = std::getenv("POCL_CACHE_DIR");
  const std::filesystem::path folder =
      chosen != nullptr ? chosen : cache_folder().parent_path() / "pocl";
  std::error_code unknown;
  if (space(folder, unknown).available >= least_mebibytes << 20) return;
  fail<DeviceError>(
      "{}: the disk is full, and PoCL builds kernels there. Free {} MiB, or set POCL_CACHE_DIR",
      folder.string(), least_mebibytes);
}

std::string_view driver_needed_for(Instructions instructions) {
  return instructions > Instructions::mma_sync ? "; it needs PTX 8.4, from NVIDIA's driver 550 on"
                                               : "";
}

bool has_ptx_marks(std::string_view source) {
  return source.find(hopper_mark) != std::string::npos ||
         source.find(resident_mark) != std::string::npos;
}

std::string without_ptx_marks(std::string source) {
  for (const std::string_view mark : {hopper_mark, resident_mark})
    source = replace_all(std::move(source), mark, std::string(mark).insert(2, " "));
  return source;
}

std::string follow_ptx_marks(std::string ptx) {
  // By default 1, since setmaxnreg is ignored unless the register count at entry is pinned down.
  const std::size_t mark = ptx.find(resident_mark);
  const char resident = mark == std::string::npos ? '1' : ptx.at(mark + resident_mark.size());
  ptx = replace_all(std::move(ptx), ".reqntid",
                    std::string(".minnctapersm ") + resident + "\n.reqntid");
  if (ptx.find(hopper_mark) == std::string::npos) return ptx;
  return replace_all(replace_all(std::move(ptx), hopper_mark, ""), ".target sm_90",
                     ".target sm_90a");
}

}  // namespace cnn
