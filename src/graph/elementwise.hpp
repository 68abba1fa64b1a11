#pragma once

#include <optional>

#include "graph/graph.hpp"

namespace cnn {

/// The layer as an operation that reads its inputs as tensors, if it works value by value.
std::optional<Elementwise> as_elementwise(const Layer& layer);

/// Whether a larger value never gives a smaller result, and a value's place plays no part.
/// Only then may a max pool that follows the list go ahead of it.
bool is_monotone(const ElementwiseList& list);

/// The tensor that operation number `index`, from 0, adds to the result before it, if that is all
/// that it computes.
std::optional<int> added_tensor(const ElementwiseList& list, int index);

/// Whether the list only adds tensors, as a residual block's does. That works on quantised values
/// as they are, and keeps finite values finite.
bool only_adds(const ElementwiseList& list);

}  // namespace cnn
