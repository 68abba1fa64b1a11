#pragma once

#include "cnn/device.hpp"
#include "output/json.hpp"

namespace cnn::cli {

Json device_json(const DeviceInfo& device);
/// The lines that follow its name.
void print_device(const DeviceInfo& device);

}  // namespace cnn::cli
