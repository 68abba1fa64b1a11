#include "device/discovery.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <mutex>

#include "core/fail.hpp"
#include "device/gpu_arithmetic.hpp"
#include "device/named_drivers.hpp"
#include "device/pocl_cache.hpp"
#include "device/vendors.hpp"
#include "system/process.hpp"

namespace cnn {
namespace {

/// Kernels index with 32 bits, and some step a little past the end before they stop.
constexpr cl_ulong largest_indexable_buffer = cl_ulong{2047} << 20;

DeviceKind kind_of(cl_device_type type) {
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return DeviceKind::cpu;
  return (type & CL_DEVICE_TYPE_GPU) != 0 ? DeviceKind::gpu : DeviceKind::other;
}

std::string obstacle_of(const cl::Device& device) {
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) return "it is not available";
  if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) return "it has no compiler";
  const std::string version = device.getInfo<CL_DEVICE_VERSION>();
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1"))
    return fmt::format("it offers {:.10}, and 1.2 is needed", version);
  return {};
}

/// OpenCL 2.0 deprecated the query, so a driver need not answer.
bool has_own_memory(const cl::Device& device) {
  cl_bool unified = CL_FALSE;
  clGetDeviceInfo(device(), CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, nullptr);
  return unified == CL_FALSE;
}

Device examine(const cl::Platform& platform, const cl::Device& device, int index) {
  const auto number = [](auto value) { return static_cast<int>(value); };
  // Apart, because GCC 12 destroys a nested aggregate twice if a later initialiser throws.
  const DeviceInfo info{.index = index,
                        .name = device.getInfo<CL_DEVICE_NAME>(),
                        .platform = platform.getInfo<CL_PLATFORM_NAME>(),
                        .driver = device.getInfo<CL_DRIVER_VERSION>(),
                        .kind = kind_of(device.getInfo<CL_DEVICE_TYPE>()),
                        .compute_units = number(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
                        .clock_mhz = number(device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>()),
                        .memory_bytes = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(),
                        .unusable = obstacle_of(device),
                        .vendor_id = device.getInfo<CL_DEVICE_VENDOR_ID>()};
  Capabilities found{
      .info = info,
      .discrete = has_own_memory(device),
      .vector_width =
          std::clamp(number(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>()), 4, 16),
      .largest_work_group = number(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                            device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0))),
      .local_bytes = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(),
      .largest_buffer =
          std::min(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(), largest_indexable_buffer)};
  add_vendor_capabilities(found);
  if (!found.is_cpu()) {
    add_gpu_arithmetic(device, found);
    if (const char* kept = std::getenv("CNN_CIFAR_CAPABILITIES")) keep_only(kept, found);
  }
  found.info.shares_memory = !found.discrete;
  for (const Instructions instructions : found.instructions) {
    if (instructions != Instructions::portable)
      found.info.instructions.emplace_back(to_string(instructions));
  }
  for (const Precision precision : all_precisions) {
    if (found.obstacle(precision).empty()) found.info.precisions.push_back(precision);
  }
  return {device, found};
}

struct Survey {
  std::vector<Device> devices;
  std::string failures;
  std::string cache_fault;
};

/// A platform that fails is noted and passed over, so that the others still serve.
Survey survey() {
  // PoCL sets its devices up at the first query, and that is not safe from two threads.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);

  Survey found;
  if (!system::has_opencl_loader()) return found;
  const auto attempt = [&](const auto& query) {
    try {
      query();
    } catch (const cl::Error& error) {
      if (error.err() != CL_PLATFORM_NOT_FOUND_KHR) found.failures += "; " + describe(error);
    }
  };
  std::vector<cl::Platform> platforms;
  attempt([&] { cl::Platform::get(&platforms); });
  for (const cl::Platform& named : named_platforms()) {
    const auto is_same = [&](const cl::Platform& listed) { return listed() == named(); };
    if (std::ranges::none_of(platforms, is_same)) platforms.push_back(named);
  }
  for (const cl::Platform& platform : platforms) {
    attempt([&] {
      std::vector<cl::Device> devices;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
      if (devices.empty())
        found.cache_fault += cache_fault_of(platform.getInfo<CL_PLATFORM_NAME>());
      for (const cl::Device& device : devices) {
        found.devices.push_back(examine(platform, device, static_cast<int>(found.devices.size())));
      }
    });
  }
  return found;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter & 0xff));
  return lower;
}

bool matches(const DeviceInfo& device, const std::string& selector, std::size_t device_count) {
  if (selector == "cpu" || selector == "gpu") return selector == to_string(device.kind);
  // A number is an index, unless it is too long for one, as in "4090".
  if (!selector.empty() && selector.size() <= std::to_string(device_count).size() + 1 &&
      selector.find_first_not_of("0123456789") == std::string::npos) {
    return std::stoi(selector) == device.index;
  }
  return lower_case(device.name + " " + device.platform).find(selector) != std::string::npos;
}

auto capability(const Device& device) {
  const DeviceInfo& info = device.capabilities.info;
  // Makers count compute units differently, so those decide only between devices of one class.
  return std::tuple(device.capabilities.info.unusable.empty(), info.kind == DeviceKind::gpu,
                    device.capabilities.discrete, device.capabilities.instructions.size(),
                    std::int64_t{1} * info.compute_units * info.clock_mhz);
}

}  // namespace

Device select_device(std::string_view selector) {
  auto [devices, failures, cache_fault] = survey();
  if (devices.empty())
    fail<DeviceError>("no OpenCL device was found{}. {}", failures,
                      cache_fault.empty() ? system::how_to_get_a_driver : cache_fault);
  const Device* best = nullptr;
  std::string available;
  for (const Device& device : devices) {
    const DeviceInfo& info = device.capabilities.info;
    available += fmt::format("\n  {}: {} ({})", info.index, info.name, to_string(info.kind));
    if (matches(info, lower_case(selector), devices.size()) &&
        (best == nullptr || capability(device) > capability(*best))) {
      best = &device;
    }
  }
  if (!cache_fault.empty()) available += "\n" + cache_fault;
  if (best == nullptr) fail("no device matches '{}'. Available:{}", selector, available);
  if (const Capabilities& found = best->capabilities; !found.info.unusable.empty())
    fail<DeviceError>("{} cannot be used: {}. {}", found.info.name, found.info.unusable,
                      system::how_to_get_a_driver);
  note_platform_in_use(best->capabilities.info.platform);
  return *best;
}

Device examine_device(const cl::Device& device) {
  return examine(cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()), device, 0);
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> infos;
  for (const Device& device : survey().devices) infos.push_back(device.capabilities.info);
  return infos;
}

DeviceInfo find_device(std::string_view selector) {
  return select_device(selector).capabilities.info;
}

}  // namespace cnn
