#pragma once

#include <span>

#include "graph/graph.hpp"
#include "graph/quantisation.hpp"
#include "reference/maps.hpp"

// Every layer as naive loops: the oracle for tests and checks, and what works out a model's
// constants. It never runs images in a device's place.
namespace cnn::reference {

/// In float64.
Maps run(const Layer& layer, std::span<const Maps> inputs);
std::vector<Maps> run(const Graph& graph, std::vector<Maps> inputs);

/// A convolution as IntegerFilter defines it. Inputs and result are real values that their
/// tensors hold exactly; without an `output` quantisation the result stays float32. An epilogue
/// that does more than add is run on real values in float64, and its result is not rounded.
Maps run_integer(const Layer& layer, std::span<const Maps> inputs,
                 std::span<const Quantisation> quantisations, std::optional<Quantisation> output);

}  // namespace cnn::reference
