#pragma once

#include "ops/recipe.hpp"
#include "ops/tensor.hpp"

namespace cnn {

/// Copies a tensor into a layout without padding channels, which reorder() cannot write.
Recipe unpack(const Capabilities& device, const Tensor& input, const Tensor& output);

}  // namespace cnn
