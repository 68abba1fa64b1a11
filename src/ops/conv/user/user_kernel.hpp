#pragma once

#include <memory>

#include "ops/base/algorithm.hpp"
#include "ops/conv/user/kernel_file.hpp"

namespace cnn {

/// A user's own 3x3 convolution with its bias and ReLU, on planar floats, named after its file.
std::shared_ptr<const Algorithm> user_kernel(KernelFile file);

}  // namespace cnn
