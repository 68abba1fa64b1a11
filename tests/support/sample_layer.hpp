#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// A convolution with seeded weights that keep noise at about its size, a ReLU and int8 ranges.
/// Its geometry is that of `convolution`, on a graph's value of shape `input`.
Layer sample_layer(Convolution convolution, const Shape& input);

}  // namespace cnn
