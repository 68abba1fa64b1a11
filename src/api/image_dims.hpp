#pragma once

#include "graph/model_data.hpp"

namespace cnn {

/// The dims of `input` with the sizes of `image`, other than those that are 0. Empty unless it has
/// axes for a height and a width, and leaves open all that would change.
std::optional<Dims> dims_holding(const GraphInput& input, const Shape& image);

/// The same for a model's one input. Throws an InputError if it cannot take such images.
std::vector<Dims> dims_for_images(const ModelData& model, const Shape& image);

/// Those of all inputs, with this height and width wherever they are open. Throws an InputError if
/// the first input fixes others.
std::vector<Dims> dims_for_size(const ModelData& model, Extent size);

}  // namespace cnn
