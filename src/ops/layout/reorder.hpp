#pragma once

#include "graph/model_data.hpp"
#include "ops/base/recipe.hpp"
#include "ops/base/tensor.hpp"

namespace cnn {

/// Copies a tensor into another layout and element type. With a `normalisation`, the input is bytes
/// that it applies to.
Recipe reorder(const Capabilities& device, const Tensor& input, const Tensor& output,
               const Normalisation* normalisation = nullptr);

}  // namespace cnn
