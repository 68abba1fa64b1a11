#pragma once

#include "ops/base/recipe.hpp"
#include "ops/base/tensor.hpp"

namespace cnn {

/// What reorder() does for a layout without padding channels. A value too large for a half becomes
/// infinite, as a caller who asked for halves expects.
Recipe unpack(const Capabilities& device, const Tensor& input, const Tensor& output);

}  // namespace cnn
