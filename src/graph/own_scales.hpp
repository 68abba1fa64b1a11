#pragma once

#include "graph/graph.hpp"

namespace cnn {

/// Gives the values of a quantised model the int8 ranges that its `quantise` layers imply, so that
/// it needs no calibration. It leaves other models, and ranges that are already known, alone.
void adopt_own_scales(Graph& graph);

/// Whether a value without a range comes after the quantised part of a model: some values have
/// ranges, and none that depend on this one. It then stays in fp32.
bool is_past_quantisation(const Graph& graph, ValueId value);

}  // namespace cnn
