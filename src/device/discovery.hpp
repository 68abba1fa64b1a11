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

}  // namespace cnn
