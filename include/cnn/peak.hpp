#pragma once

#include "cnn/device.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// The fp32 operations a second that the device reaches on fused multiply-adds in registers, each
/// counted as two. Winograd and tensor cores can take a network past it.
double measure_peak(const DeviceInfo& device);

/// The bytes a second that it reads and writes, together, in a copy too large for its caches.
double measure_bandwidth(const DeviceInfo& device);

}  // namespace cnn
#pragma GCC visibility pop
