#pragma once

#include "graph/model_data.hpp"

namespace cnn {

/// As Model::with_layers().
ModelData with_inner_outputs(ModelData model, const std::vector<std::string>& names);

/// Throws an InputError, which lists some that there are, unless the model has every inner
/// tensor that it was asked for.
void require_inner_outputs(const ModelData& model);

}  // namespace cnn
