#pragma once

#include <cstddef>
#include <span>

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

void require_inputs(std::span<const Shape> inputs, std::size_t count);

/// With axes of size 1 repeated. Throws an InputError if others differ.
Shape broadcast(const Shape& left, const Shape& right);

/// Throws an InputError unless the graph is ready to run: it has layers and outputs, and its
/// parameters are complete, and its weights finite.
void check_complete(const Graph& graph);

}  // namespace cnn
