#pragma once

#include "cnn/tensor.hpp"
#include "graph/graph.hpp"

namespace cnn {

/// What some tensors are to a graph's inputs.
struct Feeding {
  std::size_t images = 0;
  std::vector<Dims> dims;  ///< Of each input, for one image.
};

/// Throws an InputError unless the tensors' names and shapes suit the inputs, whose sizes may be
/// open.
Feeding match_inputs(const Graph& graph, const NamedTensors& tensors);

/// Throws an InputError if the graph's outputs hold only for one image at a time.
void require_batch_of(const Graph& graph, std::size_t images);

/// As the model's file shapes it for so many images.
std::vector<int> shape_for(const GraphOutput& output, std::size_t images);

}  // namespace cnn
