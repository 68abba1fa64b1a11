#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// The same network without the layers that need not exist: what an exporter spelt out becomes one
/// layer, a scale joins the weights before it, a bare clamp the layer before it, and padding the
/// convolution or max pool after it. What no output depends on is dropped, and a quantised model's
/// values get their ranges.
Graph fold(const Graph& source);

}  // namespace cnn
