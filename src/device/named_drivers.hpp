#pragma once

#include <vector>

#include "device/opencl.hpp"

namespace cnn {

/// The platforms of the drivers that OCL_ICD_FILENAMES names. Khronos's loader lists them itself,
/// but ocl-icd does not. Any loader can call them, since each object leads to its own driver.
std::vector<cl::Platform> named_platforms();

}  // namespace cnn
