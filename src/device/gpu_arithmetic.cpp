#include "device/gpu_arithmetic.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <ranges>
#include <sstream>
#include <vector>

#include "core/fail.hpp"

namespace cnn {
namespace {

/// A driver need not answer an extension's query.
template <class Value>
Value answer_to(const cl::Device& device, cl_device_info query) {
  Value value{};
  return clGetDeviceInfo(device(), query, sizeof value, &value, nullptr) == CL_SUCCESS ? value
                                                                                       : Value{};
}

DriverReport report_of(const cl::Device& device, const std::string& name) {
  std::istringstream words(device.getInfo<CL_DEVICE_EXTENSIONS>());
  DriverReport report{name, {std::istream_iterator<std::string>(words), {}}};
  const auto number = [&](cl_device_info query) {
    return static_cast<int>(answer_to<cl_uint>(device, query));
  };
  if (report.extensions.contains("cl_khr_fp16"))
    report.halves = answer_to<cl_device_fp_config>(device, CL_DEVICE_HALF_FP_CONFIG);
  if (report.extensions.contains("cl_nv_device_attribute_query")) {
    report.sub_group_size = number(CL_DEVICE_WARP_SIZE_NV);
    report.nvidia_generation = 10 * number(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                               number(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
  }
  if (report.extensions.contains("cl_amd_device_attribute_query"))
    report.sub_group_size = number(CL_DEVICE_WAVEFRONT_WIDTH_AMD);
  if (report.extensions.contains("cl_intel_required_subgroup_size")) {
    for (const std::size_t size :
         answer_to<std::array<std::size_t, 8>>(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL)) {
      if (size > 0 && (report.sub_group_size == 0 || std::cmp_less(size, report.sub_group_size)))
        report.sub_group_size = static_cast<int>(size);
    }
  }
  return report;
}

/// NVIDIA's driver lists no extension for any of these.
void add_by_generation(int generation, std::set<Instructions>& found) {
  using enum Instructions;
  if (generation >= 53) found.insert(halves);
  if (generation >= 61) found.insert(dp4a);
  if (generation >= 75) found.insert(turing_mma);
  if (generation >= 80) found.insert(mma_sync);
  if (generation / 10 == 9) found.insert({tensor_maps, wgmma});
}

/// AMD's own drivers name a device as LLVM names its target, and take Clang's builtins.
void add_by_target(const DriverReport& report, std::set<Instructions>& found) {
  using enum Instructions;
  const auto is_among = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](auto start) { return report.name.starts_with(start); });
  };
  if (is_among({"gfx906", "gfx908", "gfx90a", "gfx94", "gfx95", "gfx1011", "gfx1012", "gfx103"}))
    found.insert({amd_half_dots, amd_signed_dots});
  if (is_among({"gfx11", "gfx120"})) found.insert({amd_half_dots, amd_mixed_dots});
  if (report.sub_group_size != 32) return;
  if (is_among({"gfx11"})) found.insert(rdna3_wmma);
  if (is_among({"gfx120"})) found.insert(rdna4_wmma);
}

}  // namespace

std::set<Instructions> instructions_in(const DriverReport& report) {
  using enum Instructions;
  std::set<Instructions> found;
  // Without any of these, a sum of halves could be further off than its rounding, and not show it.
  constexpr cl_device_fp_config sound = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  if ((report.halves & sound) == sound) found.insert(halves);
  // Intel's older drivers reach the instruction without naming it.
  if (report.extensions.contains("cl_khr_integer_dot_product") ||
      report.extensions.contains("cl_intel_subgroups_char"))
    found.insert(byte_dots);
  if (report.extensions.contains("cl_intel_subgroup_matrix_multiply_accumulate")) {
    if (report.sub_group_size == 8) found.insert(xmx_8);
    if (report.sub_group_size == 16) found.insert(xmx_16);
  }
  add_by_generation(report.nvidia_generation, found);
  add_by_target(report, found);
  return found;
}

void add_gpu_arithmetic(const cl::Device& device, Capabilities& capabilities) {
  const DriverReport report = report_of(device, capabilities.info.name);
  capabilities.info.sub_group_size = report.sub_group_size;
  capabilities.instructions.merge(instructions_in(report));
}

void keep_only(std::string_view list, Capabilities& capabilities) {
  using enum Instructions;
  const std::map<std::string, std::vector<Instructions>> classes{
      {"none", {}},
      {"registers", {}},
      {"memory", {}},
      {"halves", {halves, amd_half_dots}},
      {"dots", {byte_dots, amd_signed_dots, amd_mixed_dots, dp4a}},
      {"matrix", {xmx_8, xmx_16, rdna3_wmma, rdna4_wmma, turing_mma}},
      {"ampere", {mma_sync}},
      {"hopper", {mma_sync, tensor_maps, wgmma}}};
  if (list.empty()) return;
  std::set<Instructions> kept{portable};
  std::set<std::string> listed;
  std::istringstream words{std::string(list)};
  for (std::string word; std::getline(words, word, ',');) {
    const auto named = classes.find(word);
    if (named == classes.end()) {
      fail("CNN_CIFAR_CAPABILITIES has '{}', and takes a list of: {}", word,
           fmt::join(std::views::keys(classes), ", "));
    }
    kept.insert(named->second.begin(), named->second.end());
    listed.insert(word);
  }
  std::erase_if(capabilities.instructions, [&](Instructions each) { return !kept.contains(each); });
  capabilities.has_many_registers &= listed.contains("registers");
  constexpr std::size_t least_local_bytes = 32 << 10;  // Of any device of OpenCL 1.2.
  if (!listed.contains("memory"))
    capabilities.local_bytes = std::min(capabilities.local_bytes, least_local_bytes);
  capabilities.info.name += fmt::format(" (with only {})", list);
}

}  // namespace cnn
