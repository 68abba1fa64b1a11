#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// The same network without the layers that need not exist: a scale joins the weights before it, a
/// bare clamp the layer before it, and zero padding the convolution after it. What no output
/// depends on is dropped.
Graph fold(const Graph& source);

}  // namespace cnn
