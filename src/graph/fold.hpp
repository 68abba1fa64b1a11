#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// The same network without the layers that need not exist: a scale joins the weights before it, a
/// bare clamp the layer before it, and zero padding the convolution after it. `output` becomes the
/// last value, and what it does not depend on is dropped.
Graph fold(const Graph& source, ValueId output);

}  // namespace cnn
