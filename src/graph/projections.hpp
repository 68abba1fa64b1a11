#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// Where convolutions of one input make an attention's queries, keys or values and nothing else,
/// they become one convolution, whose name has theirs with '&' between.
Graph with_projections_joined(Graph graph);

}  // namespace cnn
