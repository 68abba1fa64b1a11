#pragma once

#include "ops/base/recipe.hpp"
#include "ops/base/tensor.hpp"

namespace cnn {

/// What reorder() does for a layout without padding channels, if the values stay as they are.
Recipe unpack(const Capabilities& device, const Tensor& input, const Tensor& output);

}  // namespace cnn
