#include "device/vendors.hpp"

namespace cnn {
namespace {

void add_nvidia_instructions(const cl::Device& device, Capabilities& capabilities) {
  const cl_uint generation = device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>();
  if (generation >= 8) capabilities.instructions.insert(Instructions::mma_sync);
  if (generation == 9)
    capabilities.instructions.insert({Instructions::tensor_maps, Instructions::wgmma});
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
#endif
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace

void add_vendor_capabilities(const cl::Device& device, Capabilities& capabilities) {
  const std::string& platform = capabilities.info.platform;
  if (platform == "NVIDIA CUDA") {
    capabilities.failures_spread = true;
    add_nvidia_instructions(device, capabilities);
  }
  // PoCL keeps its own machine code on disk, and would make it a second time for a binary.
  if (platform == "Portable Computing Language") capabilities.binaries_save_time = false;
  // Intel's runtime rejects inline assembly. PoCL takes it, but drops OpenCL's own prefetch().
  if (platform == "Portable Computing Language" && capabilities.is_cpu()) {
    capabilities.builtin_prefetch = true;
    capabilities.groups_may_wait = true;
    add_x86_instructions(capabilities);
  }
}

bool has_ptx_marks(std::string_view source) {
  return source.find(hopper_mark) != std::string::npos ||
         source.find(resident_mark) != std::string::npos;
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
