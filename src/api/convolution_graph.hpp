#pragma once

#include <cstddef>
#include <functional>

#include "cnn/convolution.hpp"
#include "graph/graph.hpp"

namespace cnn::conv {

/// Values in the problem's filter. Throws an InputError if the problem is not sound.
std::size_t filter_size(const Problem& problem);

/// Of one image of the result.
Shape result_shape(const Problem& problem);

/// The problem as layers, of which the first is the convolution. `weight_at` takes an index in the
/// problem's filter order.
Graph graph_of(const Problem& problem, const std::function<float(std::size_t)>& weight_at,
               std::vector<float> bias);

}  // namespace cnn::conv
