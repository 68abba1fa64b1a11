#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace cnn {

/// What each value of an unfused graph is sure to lie within, unless it is NaN. The graph may grow
/// between two questions.
class Bounds {
 public:
  explicit Bounds(const Graph& graph) : graph_(&graph) {}

  Range of(ValueId value);

 private:
  const Graph* graph_;
  std::vector<Range> known_;
};

/// With Convolution::meets_infinity set wherever the layers since the last convolution can make an
/// infinity or a NaN of ordinary numbers, as a logarithm or a division can.
Graph with_infinities_marked(Graph graph);

}  // namespace cnn
