#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "reference/maps.hpp"

namespace cnn::reference {

/// Makes the usual mistakes, alone and together, in the last convolution or dense layer on the way
/// to `value`. Returns the names of the fewest for which `matches` accepts that value; none if no
/// set does.
std::vector<std::string> find_slips(const Graph& graph, std::vector<Maps> inputs, ValueId value,
                                    const std::function<bool(const Maps&)>& matches);

}  // namespace cnn::reference
