#pragma once

#include <cstddef>

#include "graph/graph.hpp"

namespace cnn {

struct ParameterCounts {
  std::size_t weights = 0;
  std::size_t bias = 0;
};

/// What a layer of `graph` needs; zero for one without parameters.
ParameterCounts parameter_counts(const Graph& graph, const Layer& layer);

/// Throws an InputError unless `shape` is positive and within the limits.
void check_shape(const Shape& shape);

/// Throws an InputError unless the graph is ready to run: it has layers and outputs, and its
/// parameters are complete, and its weights finite.
void check_complete(const Graph& graph);

}  // namespace cnn
