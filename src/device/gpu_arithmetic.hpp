#pragma once

#include <set>
#include <string>
#include <string_view>

#include "device/capabilities.hpp"
#include "device/opencl.hpp"

// Which narrow arithmetic and matrix units a GPU offers, from what its driver reports.
namespace cnn {

/// A driver's answers. Zero where it has no such query.
struct DriverReport {
  std::string name;
  std::set<std::string, std::less<>> extensions;
  cl_device_fp_config halves = 0;
  int sub_group_size = 0;     ///< The least, if there are several.
  int nvidia_generation = 0;  ///< Such as 75, for a compute capability of 7.5.
};

std::set<Instructions> instructions_in(const DriverReport& report);

/// Asks the driver. Whether an instruction builds, is right and is fast shows only at its first
/// use.
void add_gpu_arithmetic(const cl::Device& device, Capabilities& capabilities);

/// For development: withholds all but a list such as "halves,dots", so that one GPU can stand for a
/// lesser one. The device is renamed, so that nothing measured on it counts for the real one.
/// Throws an InputError that lists the words if one is unknown.
void keep_only(std::string_view list, Capabilities& capabilities);

}  // namespace cnn
