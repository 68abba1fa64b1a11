#pragma once

#include "ops/base/recipe.hpp"
#include "ops/base/tensor.hpp"

namespace cnn {

/// What reorder() does for a layout without padding channels, which holds no whole pieces.
Recipe unpack(const Capabilities& device, const Tensor& input, const Tensor& output);

}  // namespace cnn
