#include "graph/model_data.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "graph/preparation.hpp"

namespace cnn {

void ModelData::require_sizes() const {
  for (const GraphInput& input : graph.inputs) {
    const auto open = std::ranges::find(input.dims, 0);
    if (open == input.dims.end()) continue;
    fail(Missing::input_size, "the model leaves the size of axis {} of its input '{}' open",
         open - input.dims.begin(), input.name);
  }
}

void ModelData::require_images() const {
  if (graph.inputs.size() > 1) {
    fail("the model has {} inputs, and images can feed only one. Use `run` with a tensor for each",
         graph.inputs.size());
  }
  require_sizes();
}

void ModelData::require_logits() const {
  require_images();
  if (classifier.obstacle) fail(classifier.obstacle->missing(), "{}", classifier.obstacle->what());
}

void ModelData::require_normalisation() const {
  if (!normalisation.assumed) return;
  fail(Missing::normalisation, "nothing says how the model's bytes are normalised{}{}",
       preparation.obstacle.empty() ? "" : ", since ", preparation.obstacle);
}

void ModelData::check() const {
  if (image_shape().channels > 0) check_normalisation(normalisation, image_shape().channels);
  check_preparation(preparation, image_shape());
  if (is_open()) return;
  check_complete(graph);
  if (!classifier.obstacle && classifier.class_names.size() != class_count(*this)) {
    fail("the model has {} outputs but {} class names", class_count(*this),
         classifier.class_names.size());
  }
}

}  // namespace cnn
