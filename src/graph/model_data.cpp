#include "graph/model_data.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "graph/check.hpp"
#include "graph/logits.hpp"
#include "graph/preparation.hpp"

namespace cnn {
namespace {

void check_normalisation(const Normalisation& normalisation, std::size_t channels) {
  const auto& [mean, deviation, assumed, floats] = normalisation;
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

void set_on_byte_scale(std::vector<float>& channels, std::span<const double> values,
                       const char* what) {
  if (values.empty()) return;
  if (values.size() != 1 && values.size() != channels.size()) {
    fail("expected one {} or {}, found {}", what, channels.size(), values.size());
  }
  for (std::size_t channel = 0; channel < channels.size(); ++channel) {
    channels[channel] = static_cast<float>(255 * values[channel % values.size()]);
  }
}

}  // namespace

void set_normalisation(Normalisation& normalisation, std::span<const double> mean,
                       std::span<const double> deviation) {
  set_on_byte_scale(normalisation.mean, mean, "mean");
  set_on_byte_scale(normalisation.deviation, deviation, "deviation");
  normalisation.assumed &= mean.empty() && deviation.empty();
}

bool ModelData::has_one_score() const {
  return !is_open() && scores != Scores::class_number && graph.shape_of(logits).size() == 1;
}

std::size_t ModelData::class_count() const {
  if (scores == Scores::class_number)
    return graph.shape_of(graph.layer_of(logits).inputs.front()).size();
  return has_one_score() ? 2 : graph.shape_of(logits).size();
}

Head ModelData::head_of_logits() const { return has_one_score() ? Head::softmax : head; }

bool ModelData::gives_only_logits() const {
  return !refusal && graph.outputs.size() == 1 && logits_port() == 0;
}

std::size_t ModelData::logits_port() const {
  if (scores != Scores::logits || has_one_score()) return graph.outputs.size();
  return std::ranges::find(graph.outputs, logits, &GraphOutput::value) - graph.outputs.begin();
}

Graph ModelData::logits_graph() const {
  Graph part = graph_with_logits();
  part.outputs = {part.outputs[logits_port()]};
  return part.pruned();
}

Graph ModelData::graph_with_logits() const {
  require_logits();
  if (logits_port() < graph.outputs.size()) return graph;
  Graph part = graph;
  ValueId value = logits;
  if (scores == Scores::class_number) value = append_logits_of_class(part, value);
  if (scores == Scores::probabilities)
    value = append_logits_of_probabilities(part, value, has_one_score() ? Head::sigmoid : head);
  if (has_one_score()) value = append_two_classes(part, value);
  part.outputs.push_back({value, "logits", {1, static_cast<int>(class_count())}});
  return part;
}

Graph ModelData::stored_graph() const {
  Graph part = graph;
  if (part.outputs.size() > 1)
    std::erase_if(part.outputs,
                  [&](const GraphOutput& output) { return output.name != scores_output; });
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
  if (!refusal && class_names.size() != class_count()) {
    fail("the model has {} outputs but {} class names", class_count(), class_names.size());
  }
}

}  // namespace cnn
