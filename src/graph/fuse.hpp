#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace cnn {

struct FusedGraph {
  Graph graph;
  std::vector<ValueId> origins;  ///< For each of its values, the same value in the source graph.
};

/// The same network in the form that devices run: fully-connected layers are convolutions over
/// their whole input, and a residual sum or a 2x2 max pool is part of the convolution before it.
FusedGraph fuse(const Graph& source);

/// How many times each value is read. The graph's output counts as read once.
std::vector<int> count_readers(const Graph& graph);

}  // namespace cnn
