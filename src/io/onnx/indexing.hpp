#pragma once

#include "io/onnx/node.hpp"

// Layers that follow computed indices, for tensors in any order.
namespace cnn::importer {

/// As Gather, GatherElements and GatherND do. The result has the type of `data`.
Value gathered(const Node& node, const Value& data, int axis, const Value& indices);
Value gathered_elements(const Node& node, const Value& data, int axis, const Value& indices);
Value gathered_slices(const Node& node, const Value& data, int shared_axes, const Value& tuples);

/// As ScatterElements and ScatterND do. Of `how`, only the join and `skips` count.
Value scattered_elements(const Node& node, const Value& data, int axis, const Value& indices,
                         const Value& updates, Scatter how);
Value scattered_slices(const Node& node, const Value& data, const Value& tuples,
                       const Value& updates, Scatter how);
/// What a node's `reduction` asks for.
Join join_of(const Node& node);

/// In C order, as the channels of one of the graph's values.
ValueId as_channels(Builder& builder, const Value& value);

}  // namespace cnn::importer
