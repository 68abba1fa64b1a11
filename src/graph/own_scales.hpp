#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// Gives the values of a quantised model the int8 ranges that its `quantise` layers imply, so that
/// it needs no calibration. It leaves other models, and ranges that are already known, alone.
void adopt_own_scales(Graph& graph);

}  // namespace cnn
