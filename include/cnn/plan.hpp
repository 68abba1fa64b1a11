#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cnn/model.hpp"
#include "cnn/session.hpp"

#pragma GCC visibility push(default)
namespace cnn {

struct PlannedStep {
  StepInfo info;
  std::vector<std::string> layers;  ///< The fused layers that it runs.
  std::string tensor;               ///< Its output, such as "fp16 64x56x56, channels-last".
  int buffer = -1;  ///< The one that holds it; -1 for the results that the host reads.
  int launches = 0;
  std::string source;     ///< Its OpenCL C, as the driver is given it.
  std::size_t bytes = 0;  ///< As Session::step_bytes().
};

/// What a session does with a batch.
struct PlanInfo {
  DeviceInfo device;
  Precision precision = Precision::fp32;
  int batch = 0;
  std::string path;  ///< As Session::path().
  std::size_t weight_bytes = 0;
  std::size_t working_bytes = 0;
  std::vector<PlannedStep> steps;  ///< As Session::steps().
};

/// The plan of a Session with these options. It builds the kernels, since a driver may then ask for
/// another plan.
PlanInfo describe_plan(const Model& model, const SessionOptions& options);

}  // namespace cnn
#pragma GCC visibility pop
