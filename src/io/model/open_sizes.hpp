#pragma once

#include "graph/model_data.hpp"

// Which sizes a model with open ones takes. Its file does not say, so sizes are tried.
namespace cnn {

/// The model's graph for inputs of these dims. If it cannot take them, the InputError says which
/// sizes it can.
Graph graph_at(const ModelData& model, const std::vector<Dims>& dims);

/// The least dims, from these on, that the model takes. Throws an InputError if it finds none.
std::vector<Dims> padded_dims(const ModelData& model, const std::vector<Dims>& dims);

}  // namespace cnn
