#pragma once

#include "ops/conv/convolution.hpp"

// What the kernels with a depthwise layer share.
namespace cnn {

/// As [tap][stored channel], and as wide as the sums, so that a kernel need not convert them.
Constant weights_by_tap(const Task& task);

}  // namespace cnn
