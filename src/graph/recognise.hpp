#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// The same network with one layer for each GELU, Mish and layer norm that an exporter spelt out.
Graph recognise(Graph graph);

}  // namespace cnn
