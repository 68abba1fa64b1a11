#pragma once

#include <optional>

#include "graph/model_data.hpp"

namespace cnn {

/// What a row of a model's results stands for, and the value that class scores are best taken from.
struct OutputMeaning {
  ValueId value = 0;
  Scores scores = Scores::logits;
  std::optional<Head> head;  ///< The one that the model ends with.
};

/// Finds out by trying the layers that follow the last learned ones, so that no spelling of a head
/// need be listed. Empty if the row is worked out from class numbers, and so holds no scores.
std::optional<OutputMeaning> meaning_of_row(const Graph& graph, ValueId row);

}  // namespace cnn
