#pragma once

#include <span>

#include "graph/graph.hpp"
#include "graph/quantisation.hpp"
#include "reference/maps.hpp"

// Every layer as naive loops: the oracle for tests and checks, never a fallback.
namespace cnn::reference {

/// In float64.
Maps run(const Layer& layer, std::span<const Maps> inputs);
Maps run(const Graph& graph, const Maps& input);

/// A convolution as IntegerFilter defines it. Inputs and result are real values that their
/// tensors hold exactly; without an `output` quantisation the result stays float32.
Maps run_integer(const Layer& layer, std::span<const Maps> inputs,
                 std::span<const Quantisation> input_quantisations,
                 std::optional<Quantisation> output);

}  // namespace cnn::reference
