#pragma once

#include <span>

#include "graph/graph.hpp"
#include "reference/maps.hpp"

// The layers that work along channels: softmax, norms, reductions, products and attention.
namespace cnn::reference {

using Inputs = std::span<const Maps>;

Maps along_channels(const Softmax& softmax, Inputs inputs, const Shape& shape);
Maps along_channels(const Reduction& reduction, Inputs inputs, const Shape& shape);
Maps along_channels(const LayerNorm& norm, Inputs inputs, const Shape& shape);
Maps along_channels(const GroupNorm& norm, Inputs inputs, const Shape& shape);
Maps along_channels(const LocalResponseNorm& norm, Inputs inputs, const Shape& shape);
Maps along_channels(const MatrixProduct& product, Inputs inputs, const Shape& shape);
Maps along_channels(const Attention& attention, Inputs inputs, const Shape& shape);

}  // namespace cnn::reference
