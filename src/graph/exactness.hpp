#pragma once

#include <vector>

#include "graph/graph.hpp"

// Where a rounding that is harmless elsewhere would change a result.
namespace cnn {

/// What can hang on the last bit of a value.
enum class Stake {
  none,
  pole,  ///< Whether a divisor, or the argument of a root or a logarithm, is 0 or below.
  step,  ///< A Floor, a comparison, an ArgMax or the like.
};

/// For each value. A stake reaches back to the nearest layers whose results are inexact anyway,
/// such as convolutions and sigmoids.
std::vector<Stake> stakes_of(const Graph& graph, Stake of_outputs = Stake::none);

/// Whether it is neither too large for a half, nor so small that a half has fewer digits for it.
bool suits_half(float value);

/// For each value, whether it is of integers, or comes of some by no layer that is inexact anyway.
std::vector<bool> made_of_integers(const Graph& graph);

/// The values that stay in fp32 when the others are stored in 16 bits: those with a stake, whole
/// numbers, and what comes of squares, sums, quotients, a last grid of anchors, and constants that
/// a half cannot hold. With `in_half`, also those around a convolution whose weights are all too
/// small for a half.
std::vector<bool> wide_values(const Graph& graph, bool in_half);

}  // namespace cnn
