#pragma once

#include <cstddef>

#include "graph/graph.hpp"

// Which values are integers, and what layers do with those.
namespace cnn {

/// That of the output of a layer that reads values of `graph`.
Domain domain_after(const Graph& graph, const Layer& layer);

/// Whether that input only decides which values the layer takes, or which whole numbers it gives.
bool steers(const Layer& layer, std::size_t input);

/// The form in which a layer must be given an input.
enum class Reading { reals, integers, as_stored };
Reading reading_of(const Layer& layer, std::size_t input);

}  // namespace cnn
