#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cnn/model.hpp"
#include "cnn/session.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// What a session does with a batch.
struct PlanInfo {
  DeviceInfo device;
  Precision precision = Precision::fp32;
  int batch = 0;
  std::string path;  ///< As Session::path().
  std::size_t weight_bytes = 0;
  std::size_t working_bytes = 0;
  std::vector<StepInfo> steps;  ///< As Session::steps().
};

/// The plan of a Session with these options. It builds the kernels, since a driver may then ask for
/// another plan.
PlanInfo describe_plan(const Model& model, const SessionOptions& options);

}  // namespace cnn
#pragma GCC visibility pop
