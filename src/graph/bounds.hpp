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

/// For each value, whether the layers since the last convolution can make an infinity or a NaN of
/// ordinary numbers, as a logarithm or a division can.
std::vector<bool> may_be_infinite(const Graph& graph);

/// With Convolution::meets_infinity set for those that read such a value.
Graph with_infinities_marked(Graph graph);

}  // namespace cnn
