#pragma once

#include <numeric>
#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace cnn {

struct FusedGraph {
  Graph graph;
  std::vector<ValueId> origins;  ///< For each of its values, the same value in the source graph.
};

/// A copy, layer by layer. `edit(value, layer, made)` gets each with its inputs renamed. It may
/// change the layer, or drop it by returning the value of `made` that stands for it.
FusedGraph rewritten(const Graph& source, const auto& edit) {
  FusedGraph made{{.inputs = source.inputs, .outputs = source.outputs, .memo = source.memo}};
  made.graph.layers.reserve(source.layers.size());
  std::vector<ValueId> renamed(source.last() + 1);
  std::iota(renamed.begin(), renamed.end(), 0);
  made.origins.assign(renamed.begin(), renamed.begin() + source.first_layer());
  for (ValueId value = source.first_layer(); value <= source.last(); ++value) {
    Layer layer = source.layer_of(value);
    for (ValueId& input : layer.inputs) input = renamed[input];
    const std::optional<ValueId> stand_in = edit(value, layer, made.graph);
    renamed[value] = stand_in ? *stand_in : made.graph.append(std::move(layer));
    if (!stand_in) made.origins.push_back(value);
  }
  for (GraphOutput& output : made.graph.outputs) output.value = renamed[output.value];
  return made;
}

/// `second`, which was made from the graph of `first`, with origins in the source of that.
inline FusedGraph composed(const FusedGraph& first, FusedGraph second) {
  for (ValueId& origin : second.origins) origin = first.origins[origin];
  return second;
}

}  // namespace cnn
