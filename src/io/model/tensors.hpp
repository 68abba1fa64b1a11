#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace cnn {

/// One of a graph's parameter tensors, named and shaped as PyTorch would have it.
struct NamedTensor {
  std::string name;
  std::vector<std::size_t> dimensions;
  Parameters* values = nullptr;  ///< Its place in the graph.

  [[nodiscard]] std::size_t size() const;
};

/// In the order of a raw weights file: layer by layer, weights and then biases.
std::vector<NamedTensor> tensors_of(Graph& graph);

}  // namespace cnn
