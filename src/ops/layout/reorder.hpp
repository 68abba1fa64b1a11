#pragma once

#include "ops/base/recipe.hpp"
#include "ops/base/tensor.hpp"
#include "ops/layout/edge_rule.hpp"

namespace cnn {

/// Copies a tensor into another layout and element type. With `pixels`, the input is bytes that the
/// rule applies to. `open` is as for a Task.
Recipe reorder(const Capabilities& device, const Tensor& input, const Tensor& output,
               const std::optional<PixelRule>& pixels = {}, bool open = false);

}  // namespace cnn
