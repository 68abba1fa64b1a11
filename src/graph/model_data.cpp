#include "graph/model_data.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "graph/check.hpp"

namespace cnn {
namespace {

void check_normalisation(const Normalisation& normalisation, std::size_t channels) {
  const auto& [mean, deviation, assumed] = normalisation;
  if (mean.size() != channels || deviation.size() != channels) {
    fail("the input has {} channels, but the normalisation has {} means and {} deviations",
         channels, mean.size(), deviation.size());
  }
  for (std::size_t channel = 0; channel < channels; ++channel) {
    if (!std::isfinite(mean[channel]) || !std::isnormal(deviation[channel])) {
      fail("channel {} cannot be normalised with mean {} and deviation {}", channel, mean[channel],
           deviation[channel]);
    }
  }
}

}  // namespace

Graph ModelData::logits_graph() const {
  if (graph.outputs.size() == 1 && graph.is_output(logits)) return graph;
  Graph part = graph;
  part.outputs = {{logits, "logits", {1, static_cast<int>(class_names.size())}}};
  return part.pruned();
}

void ModelData::check() const {
  check_complete(graph);
  check_normalisation(normalisation, image_shape().channels);
  const std::size_t classes = graph.shape_of(logits).size();
  if (class_names.size() != classes) {
    fail("the model has {} outputs but {} class names", classes, class_names.size());
  }
}

}  // namespace cnn
