#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cnn/precision.hpp"

#pragma GCC visibility push(default)
namespace cnn {

enum class DeviceKind { cpu, gpu, other };

std::string_view to_string(DeviceKind kind);

/// An OpenCL device, as it describes itself.
struct DeviceInfo {
  int index = 0;  ///< Its place in list_devices().
  std::string name;
  std::string platform;
  std::string driver;
  DeviceKind kind = DeviceKind::other;
  int compute_units = 0;
  int clock_mhz = 0;
  std::size_t memory_bytes = 0;
  std::vector<Precision> precisions;  ///< Those that a session on it can use.
  std::string unusable;               ///< Why it is passed over, and has no precisions, if it is.
  std::uint32_t vendor_id = 0;        ///< Usually the maker's on the PCI bus.
  int sub_group_size = 0;             ///< Work-items that run in step; 0 if it does not say.
  bool shares_memory = false;         ///< With the host.
  /// The faster ways to multiply that it offers. Each is tried before it is used.
  std::vector<std::string> instructions;
};

/// The devices of every platform that answers; empty where no driver is installed.
std::vector<DeviceInfo> list_devices();

/// Takes an index, "cpu", "gpu" or part of a name; an empty selector means the most capable device.
/// Throws an InputError that lists the devices if none matches, and a DeviceError that says what to
/// install if there are none.
DeviceInfo find_device(std::string_view selector = {});

}  // namespace cnn
#pragma GCC visibility pop
