#pragma once

#include "cnn/tensor.hpp"

namespace cnn {

/// Throws an InputError unless the tensor has as many values as its shape says.
void check_values_fill_shape(const HostTensor& tensor);

}  // namespace cnn
