#pragma once

#include "ops/base/recipe.hpp"
#include "ops/base/tensor.hpp"

namespace cnn {

/// Copies a tensor into a layout without padding channels, which reorder() cannot write.
Recipe unpack(const Capabilities& device, const Tensor& input, const Tensor& output);

}  // namespace cnn
