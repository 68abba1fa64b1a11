#pragma once

#include <optional>

#include "graph/graph.hpp"

namespace cnn {

/// What the operations mean, in float64.
double evaluate(const Activation& activation, double x);
double evaluate(const Arithmetic& arithmetic, double left, double right);
/// Not for a `select`. These two give NaN where a run would stop.
double evaluate(const Integral& integral, double left, double right);
double held_as_integer(double whole, bool checked);

/// The activation that the layer is, if it is one of that kind.
const Activation* as_activation(const Layer& layer, Activation::Kind kind);
bool is_arithmetic(const Layer& layer, Arithmetic::Kind kind);
/// The scale that the layer is, if it has one weight, one bias and no clamp.
const Scale* as_uniform_scale(const Layer& layer);

/// The layer as an operation that reads its inputs as tensors, if it works value by value.
std::optional<Elementwise> as_elementwise(const Layer& layer);

/// Whether a larger value never gives a smaller result, and a value's place plays no part.
/// Only then may a max pool that follows the list go ahead of it.
bool is_monotone(const ElementwiseList& list);

/// Whether a rounding error in a value can change the result by a whole step.
bool step_jumps(const Elementwise& step);
bool jumps(const ElementwiseList& list);

/// The tensor that operation number `index`, from 0, adds to the result before it, if that is all
/// that it computes.
std::optional<int> added_tensor(const ElementwiseList& list, int index);

/// Whether the list only adds tensors, as a residual block's does. That works on quantised values
/// as they are, and keeps finite values finite.
bool only_adds(const ElementwiseList& list);

}  // namespace cnn
