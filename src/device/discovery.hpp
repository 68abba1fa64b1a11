#pragma once

#include <string_view>

#include "device/capabilities.hpp"
#include "device/opencl.hpp"

namespace cnn {

struct Device {
  cl::Device handle;
  Capabilities capabilities;
};

/// As find_device().
Device select_device(std::string_view selector);

/// For a device that a caller found.
Device examine_device(const cl::Device& device);

}  // namespace cnn
