#pragma once

#include <string>

#include "graph/graph.hpp"

namespace cnn {

/// The gradient of a convolution with respect to its input, plus a bias.
struct TransposedConvolution {
  Shape output;
  Window window;  ///< Of the forward convolution. Its padding may be negative here.
  int groups = 1;
  Parameters weights;  ///< [input][output in its group][y][x]: the forward convolution's own.
  Parameters bias;     ///< [output]
};

/// Appends it as an ordinary convolution with a channel for each place in a stride, and layers
/// that move those channels to their pixels. So no inserted zeros are multiplied.
ValueId append_transposed(Graph& graph, const std::string& name, ValueId input,
                          const TransposedConvolution& transposed);

}  // namespace cnn
