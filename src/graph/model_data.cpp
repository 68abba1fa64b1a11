#include "graph/model_data.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "graph/preparation.hpp"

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

Head ModelData::head_of_logits() const {
  return !is_open() && graph.shape_of(logits).size() == 1 ? Head::softmax : head;
}

Graph ModelData::logits_graph() const {
  require_logits();
  const bool binary = head != head_of_logits();
  if (!binary && graph.outputs.size() == 1 && graph.is_output(logits)) return graph;
  Graph part = graph;
  ValueId value = logits;
  if (binary) {  // The softmax of 0 and z is the sigmoid of z.
    Layer pair{graph.layer_of(logits).name + "#classes", Pad{.before = {1, 0, 0}}, {logits}};
    if (const auto& range = graph.calibrated(logits))
      pair.calibrated = {std::min(range->low, 0.F), std::max(range->high, 0.F)};
    value = part.append(pair);
  }
  part.outputs = {{value, "logits", {1, static_cast<int>(class_names.size())}}};
  return part.pruned();
}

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
  if (refusal) fail(refusal->missing(), "{}", refusal->what());
}

void ModelData::check() const {
  if (image_shape().channels > 0) check_normalisation(normalisation, image_shape().channels);
  check_preparation(preparation, image_shape());
  if (is_open()) return;
  check_complete(graph);
  const std::size_t classes = head != head_of_logits() ? 2 : graph.shape_of(logits).size();
  if (!refusal && class_names.size() != classes) {
    fail("the model has {} outputs but {} class names", classes, class_names.size());
  }
}

}  // namespace cnn
