#include "io/model/scores.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "graph/elementwise.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/labels/class_names.hpp"
#include "io/model/inner_outputs.hpp"
#include "io/model/metadata.hpp"

namespace cnn {
namespace {

/// An output, read as class scores.
struct Scores {
  const GraphOutput* output = nullptr;
  ValueId logits = 0;
  std::optional<Head> head;  ///< The one that the model ends with.
  bool plausible = false;
};

/// A quantised file rounds its probabilities too.
const Layer& before_rounding(const Graph& graph, ValueId value) {
  const Layer& layer = graph.layer_of(value);
  const bool rounds = as_activation(layer, Activation::Kind::quantise) != nullptr;
  const ValueId input = layer.inputs.front();
  return rounds && !graph.is_input(input) ? before_rounding(graph, input) : layer;
}

Scores scores_in(const ModelData& model, const GraphOutput& output) {
  const Graph& graph = model.graph;
  Scores scores{&output, output.value};
  if (graph.is_input(output.value)) return scores;
  const Layer& last = before_rounding(graph, output.value);
  const bool is_row = std::ranges::count(output.dims, 1) + 1 >= std::ssize(output.dims);
  const auto* activation = std::get_if<Activation>(&last.operation);
  // A description's last layer gives its logits, whatever it is.
  if (model.graph_for != nullptr && last.clamp == Range{} && !graph.is_input(last.inputs.front())) {
    if (std::holds_alternative<Softmax>(last.operation) && last.shape.pixels() == 1)
      scores.head = Head::softmax;
    if (is_row && activation != nullptr && activation->kind == Activation::Kind::sigmoid)
      scores.head = Head::sigmoid;
  }
  if (scores.head) scores.logits = last.inputs.front();
  scores.plausible =
      is_row && is_real(output.type) && (last.shape.size() > 1 || scores.head == Head::sigmoid);
  return scores;
}

std::string names_of(const std::vector<Scores>& outputs) {
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const Scores& scores : outputs) names.push_back(excerpt(scores.output->name));
  return fmt::format("{}", fmt::join(names, ", "));
}

/// The outputs between which the model leaves a choice, or else the one to take.
std::vector<Scores> candidates_of(const ModelData& model) {
  std::vector<Scores> all;
  all.reserve(model.graph.outputs.size());
  for (const GraphOutput& output : model.graph.outputs) all.push_back(scores_in(model, output));
  if (const std::string& wanted = model.wishes.output; !wanted.empty()) {
    for (const Scores& scores : all) {
      if (scores.output->name == wanted) return {scores};
    }
    fail("the model has no output {}. It has {}", excerpt(wanted), names_of(all));
  }
  // Logits beside their own probabilities are one choice.
  std::ranges::stable_sort(all, {}, [](const Scores& scores) { return !scores.head; });
  std::set<ValueId> seen;
  std::vector<Scores> plausible;
  for (const Scores& scores : all) {
    if (scores.plausible && seen.insert(scores.logits).second) plausible.push_back(scores);
  }
  if (plausible.empty()) plausible.push_back(scores_in(model, model.graph.outputs.front()));
  return plausible;
}

std::vector<std::string> names_for(const ModelData& model, std::size_t scores) {
  const bool binary = scores == 1 && model.head == Head::sigmoid;
  const std::size_t classes = binary ? 2 : scores;
  const bool given = !model.wishes.class_names.empty();
  std::vector<std::string> names = given ? model.wishes.class_names : names_in(model.metadata);
  if (binary && names.size() == 1) names.insert(names.begin(), "not " + names.front());
  if (names.size() == classes) return names;
  if (given) fail("expected {} class names, found {}", classes, names.size());
  return numbered_classes(classes);
}

}  // namespace

void choose_scores(ModelData& model) {
  model.refusal.reset();
  model.doubt.clear();
  model.class_names = model.wishes.class_names;
  model.head = model.wishes.head.value_or(Head::softmax);
  if (model.is_open()) return;

  const std::vector<Scores> candidates = candidates_of(model);
  const auto& [output, logits, own_head, plausible] = candidates.front();
  const std::size_t count = model.graph.shape_of(logits).size();
  model.logits = logits;
  model.head = model.wishes.head.value_or(own_head.value_or(Head::softmax));
  const std::string found = fmt::format("its output {} is {} [{}]", excerpt(output->name),
                                        to_string(output->type), fmt::join(output->dims, ", "));
  if (candidates.size() > 1) {
    model.refusal.emplace("several outputs could hold the class scores: " + names_of(candidates),
                          Missing::scores);
  } else if (count > limits::classes) {
    model.refusal.emplace(fmt::format(
        "the model has {} outputs, past the limit of {} classes. Use `run` for its tensors", count,
        limits::classes));
  } else {
    model.class_names = names_for(model, count);
  }
  if (!plausible && (count > 1 || model.head != Head::sigmoid)) {
    model.doubt = fmt::format(
        "the model seems to be no classifier: {}, and each value is taken for a class. Use `run` "
        "for its tensors",
        found);
  }
}

ModelData with_dims(ModelData model, const std::vector<Dims>& dims) {
  model.graph = model.graph_for(dims, model.inner_outputs);
  model.calibration.reset();
  require_inner_outputs(model);
  // An open number of channels was taken for three.
  for (std::vector<float>* terms : {&model.normalisation.mean, &model.normalisation.deviation}) {
    const int channels = model.image_shape().channels;
    if (channels > 0 && std::ranges::count(*terms, terms->front()) == std::ssize(*terms))
      terms->resize(channels, terms->front());
  }
  choose_scores(model);
  return model;
}

}  // namespace cnn
