#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// If `layer` adjoins two crops of one map, as exporters spell a roll, makes it one resampling of
/// that map. A roll along the other axis before it joins in.
void take_crops(const Graph& graph, Layer& layer);

}  // namespace cnn
