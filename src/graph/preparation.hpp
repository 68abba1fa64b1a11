#pragma once

#include "cnn/preparation.hpp"

namespace cnn {

/// Throws an InputError unless pictures can be prepared so for `input`, whose open sizes are 0.
void check_preparation(const Preparation& preparation, const Shape& input);

}  // namespace cnn
