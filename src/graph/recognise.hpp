#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// The same network with one layer for each GELU and Mish that an exporter spelt out.
Graph recognise(Graph graph);

}  // namespace cnn
