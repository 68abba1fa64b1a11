#include <fmt/ranges.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "commands/devices.hpp"

namespace cnn::cli {
namespace {

std::vector<std::string_view> precisions_of(const DeviceInfo& device) {
  std::vector<std::string_view> names;
  names.reserve(device.precisions.size());
  for (const Precision precision : device.precisions) names.push_back(to_string(precision));
  return names;
}

}  // namespace

Json device_json(const DeviceInfo& device) {
  Json object{{"index", device.index},
              {"name", device.name},
              {"kind", to_string(device.kind)},
              {"platform", device.platform},
              {"driver", device.driver},
              {"compute_units", device.compute_units},
              {"clock_mhz", device.clock_mhz},
              {"memory_bytes", device.memory_bytes},
              {"shares_memory", device.shares_memory},
              {"sub_group_size", device.sub_group_size},
              {"instructions", device.instructions},
              {"precisions", precisions_of(device)}};
  if (device.precisions.empty()) object["unusable"] = device.unusable;
  return object;
}

void print_device(const DeviceInfo& device) {
  constexpr double gibibyte = 1 << 30;
  fmt::print("   {}, {} compute units at {} MHz, {:.1f} GiB\n", to_string(device.kind),
             device.compute_units, device.clock_mhz,
             static_cast<double>(device.memory_bytes) / gibibyte);
  fmt::print("   {}, driver {}\n", device.platform, device.driver);
  if (device.precisions.empty()) {
    fmt::print("   passed over: {}\n", device.unusable);
  } else {
    fmt::print("   precisions: {}\n", fmt::join(precisions_of(device), ", "));
    if (!device.instructions.empty())
      fmt::print("   instructions: {}\n", fmt::join(device.instructions, ", "));
  }
}

ExitStatus run_devices(const Options& options) {
  const std::vector<DeviceInfo> devices = list_devices();
  const bool all_unusable =
      !devices.empty() &&
      std::ranges::all_of(devices, &std::vector<Precision>::empty, &DeviceInfo::precisions);
  // find_device() says what to install if there is none.
  const int default_index = all_unusable ? -1 : find_device().index;
  Json list = Json::array();
  for (const DeviceInfo& device : devices) {
    const bool is_default = device.index == default_index;
    if (options.json) {
      list.emplace_back(device_json(device))["default"] = is_default;
    } else {
      fmt::print("{}: {}{}\n", device.index, device.name, is_default ? " (default)" : "");
      print_device(device);
    }
  }
  if (options.json) print_json(list);
  return ExitStatus::success;
}

}  // namespace cnn::cli
