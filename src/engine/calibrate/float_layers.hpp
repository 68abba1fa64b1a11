#pragma once

#include "engine/calibrate/comparison.hpp"

namespace cnn {

/// Ranges, and what they do to the outputs.
struct Outcome {
  Ranges ranges;
  Harm harm;
};

/// Keeps values in floats, the most harmful first, until the rest do no more harm than is allowed.
/// A value in floats also spares the weights of the convolutions that read it. Those that have a
/// range in the graph keep it.
Outcome with_least_floats(Simulation& simulation, Simulation::Sample sample,
                          const Comparison& comparison, const Outcome& in_int8);

}  // namespace cnn
