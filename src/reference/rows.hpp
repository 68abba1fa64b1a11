#pragma once

#include <functional>
#include <span>

#include "graph/graph.hpp"
#include "reference/maps.hpp"

// The layers that work along channels: softmax, norms, reductions, products and attention.
namespace cnn::reference {

using Inputs = std::span<const Maps>;
using Row = std::vector<double>;

/// A NaN counts as larger than any number.
bool is_smaller(double left, double right);
/// Replaces the channels of each pixel by what `change` makes of them.
Maps map_rows(const Maps& input, const Shape& shape, const std::function<Row(Row)>& change);

Maps along_channels(const Softmax& softmax, Inputs inputs, const Shape& shape);
Maps along_channels(const Reduction& reduction, Inputs inputs, const Shape& shape);
Maps along_channels(const LayerNorm& norm, Inputs inputs, const Shape& shape);
Maps along_channels(const GroupNorm& norm, Inputs inputs, const Shape& shape);
Maps along_channels(const LocalResponseNorm& norm, Inputs inputs, const Shape& shape);
Maps along_channels(const MatrixProduct& product, Inputs inputs, const Shape& shape);
Maps along_channels(const Attention& attention, Inputs inputs, const Shape& shape);

}  // namespace cnn::reference
