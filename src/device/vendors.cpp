#include "device/vendors.hpp"

#include <filesystem>

#include "core/cache_folder.hpp"
#include "core/fail.hpp"
#include "system/process.hpp"
#include "system/processor.hpp"

namespace cnn {
namespace {

constexpr std::string_view pocl = "Portable Computing Language";

/// A CPU device's name says nothing of these, so the host is asked.
void add_x86_instructions(Capabilities& capabilities) {
  const auto add = [&](int vector_width, system::CpuFeature feature, Instructions instructions) {
    if (capabilities.vector_width == vector_width && system::cpu_has(feature))
      capabilities.instructions.insert(instructions);
  };
  add(8, system::CpuFeature::avx2, Instructions::avx2);
  add(16, system::CpuFeature::avx512_bw, Instructions::avx512_bw);
  add(16, system::CpuFeature::avx512_vnni, Instructions::avx512_vnni);
  add(16, system::CpuFeature::avx512_bf16, Instructions::avx512_bf16);
  add(16, system::CpuFeature::amx, Instructions::amx);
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
  if (capabilities.is_cpu()) capabilities.has_fma = system::cpu_has(system::CpuFeature::fma);
  if (info.platform == "NVIDIA CUDA") {
    capabilities.has_fma = true;
    capabilities.has_many_registers = true;
    capabilities.failures_spread = true;
    capabilities.builds_in_turn = true;
  }
  if (info.platform == pocl) {
    // It keeps its own machine code on disk, and would make it a second time for a binary.
    capabilities.binaries_save_time = false;
    // It removes a file there before it writes it, and fails if another process was quicker.
    capabilities.builds_collide = true;
  }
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
  const std::filesystem::path chosen = system::path_variable("POCL_CACHE_DIR");
  const std::filesystem::path folder =
      chosen.empty() ? cache_folder().parent_path() / "pocl" : chosen;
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
