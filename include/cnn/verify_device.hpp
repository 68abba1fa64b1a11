#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cnn/device.hpp"
#include "cnn/progress.hpp"
#include "cnn/verify.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// One algorithm on one sample layer.
struct PathCheck {
  std::string layer;
  Precision precision = Precision::fp32;
  std::string algorithm;
  std::string instructions;
  /// Nothing if the driver does not build or launch it. Sessions pass such a path over.
  std::optional<StepCheck> check;
  double seconds = 0;  ///< For the sample's batch.
};

struct DeviceCheckOptions {
  std::string device;     ///< As for find_device().
  std::string algorithm;  ///< If not empty, no other is tried.
  Progress progress;
};

/// Checks against the float64 reference, and times, every algorithm that the device offers for a
/// few sample layers, in each of its precisions. It takes a few minutes.
std::vector<PathCheck> verify_device(const DeviceCheckOptions& options = {});

}  // namespace cnn
#pragma GCC visibility pop
