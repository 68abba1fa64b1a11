#pragma once

#include <string>
#include <string_view>

#include "graph/graph.hpp"

namespace cnn {

/// Makes a graph, still without parameters, from the JSON of docs/formats.md.
Graph parse_description(std::string_view text);

/// The JSON for all of `graph` but its parameters.
std::string describe(const Graph& graph);

}  // namespace cnn
