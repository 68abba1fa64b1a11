#pragma once

#include "graph/model_data.hpp"

namespace cnn {

/// Finds the output that holds class scores, and sets all that follows from it and from the
/// model's wishes: the logits, the head, the class names, and any obstacle.
void choose_scores(ModelData& model);

/// Gives an open model the sizes in `dims`, one for each input. Some may stay open.
ModelData with_dims(ModelData model, const std::vector<Dims>& dims);

}  // namespace cnn
