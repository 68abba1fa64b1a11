#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
#include <string>

#include "cnn/error.hpp"

namespace cnn {

/// Such as "clCreateBuffer failed with CL_OUT_OF_RESOURCES".
std::string describe(const cl::Error& error);

/// Runs `work`, turning a failed OpenCL call into a DeviceError.
template <class Work>
decltype(auto) with_device_errors(const Work& work) {
  try {
    return work();
  } catch (const cl::Error& error) {
    throw DeviceError(describe(error));
  }
}

}  // namespace cnn
