#include "io/model/scores.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "io/file/limits.hpp"
#include "io/file/text.hpp"
#include "io/labels/class_names.hpp"
#include "io/model/inner_outputs.hpp"
#include "io/model/metadata.hpp"
#include "io/model/open_sizes.hpp"
#include "io/model/output_meaning.hpp"

namespace cnn {
namespace {

/// An output, read as class scores.
struct ScoresCandidate {
  const GraphOutput* output = nullptr;
  std::optional<OutputMeaning> meaning;  ///< Empty if it holds none.
};

ScoresCandidate candidate_in(const Graph& graph, const GraphOutput& output) {
  const bool is_row = std::ranges::count(output.dims, 1) + 1 >= std::ssize(output.dims);
  if (!is_row) return {&output};
  const std::optional<OutputMeaning> meaning = meaning_of_row(graph, output.value);
  const bool is_class = meaning && meaning->scores == Scores::class_number;
  return {&output, is_real(output.type) || is_class ? meaning : std::nullopt};
}

/// The value by which it ranks the classes, before any reshape.
ValueId ranked_value(const Graph& graph, const OutputMeaning& meaning) {
  ValueId value = meaning.value;
  if (meaning.scores == Scores::class_number)
    value = meaning_of_row(graph, graph.layer_of(value).inputs.front()).value_or(meaning).value;
  while (!graph.is_input(value)) {
    const Layer& layer = graph.layer_of(value);
    const auto* rearrange = std::get_if<Rearrange>(&layer.operation);
    if (rearrange == nullptr ||
        rearrange->view != View::whole(graph.shape_of(layer.inputs.front()).size()))
      break;
    value = layer.inputs.front();
  }
  return value;
}

std::string names_of(const std::vector<ScoresCandidate>& candidates) {
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const ScoresCandidate& candidate : candidates)
    names.push_back(excerpt(candidate.output->name));
  return fmt::format("{}", fmt::join(names, ", "));
}

/// The outputs between which the model leaves a choice, or else the one to take.
std::vector<ScoresCandidate> candidates_of(const ModelData& model) {
  const Graph& graph = model.graph;
  std::vector<ScoresCandidate> all;
  for (const GraphOutput& output : graph.outputs) {
    if (graph.outputs.size() == 1 && model.classifier.wishes.output.empty())
      return {candidate_in(graph, output)};
    if (output.name == model.classifier.wishes.output) return {candidate_in(graph, output)};
    all.push_back({&output});
  }
  if (!model.classifier.wishes.output.empty())
    fail("the model has no output {}. It has {}", excerpt(model.classifier.wishes.output),
         names_of(all));

  // Logits beside their own probabilities or their own class are one choice.
  for (ScoresCandidate& candidate : all) candidate = candidate_in(graph, *candidate.output);
  std::ranges::stable_sort(all, {}, [](const ScoresCandidate& candidate) {
    const OutputMeaning meaning = candidate.meaning.value_or(OutputMeaning());
    return std::pair(meaning.scores == Scores::class_number, !meaning.head);
  });
  std::set<ValueId> seen;
  std::vector<ScoresCandidate> plausible;
  for (const ScoresCandidate& candidate : all) {
    const std::optional<OutputMeaning>& meaning = candidate.meaning;
    if (!meaning) continue;
    // A bare number among other outputs is more likely a quality or a count than a logit.
    const bool is_bare = meaning->scores == Scores::logits && !meaning->head &&
                         graph.shape_of(meaning->value).size() == 1;
    if (!is_bare && seen.insert(ranked_value(graph, *meaning)).second)
      plausible.push_back(candidate);
  }
  if (plausible.empty()) plausible.push_back({&graph.outputs.front()});
  return plausible;
}

/// The user's names, or else the first that fit among the file's own and its configuration's.
void name_classes(ModelData& model) {
  const std::size_t classes = class_count(model);
  const auto takes = [&](std::vector<std::string> names, const std::string& source) {
    if (has_one_score(model) && names.size() == 1)
      names.insert(names.begin(), "not " + names.front());
    if (names.size() != classes) return false;
    model.classifier.class_names = std::move(names);
    model.sources.class_names = source;
    return true;
  };
  const ClassifierWishes& wishes = model.classifier.wishes;
  if (takes(wishes.class_names, wishes.source)) return;
  if (!wishes.class_names.empty())
    fail("expected {} class names, found {}", classes, wishes.class_names.size());
  if (takes(names_in(model.metadata), metadata_source) ||
      takes(model.classifier.configured.class_names, model.classifier.configured.source))
    return;
  takes(numbered_classes(classes), "");
}

}  // namespace

void choose_scores(ModelData& model) {
  model.classifier.obstacle.reset();
  model.classifier.class_names = model.classifier.wishes.class_names;
  const Head usual_head = model.classifier.configured.multi_label ? Head::sigmoid : Head::softmax;
  model.classifier.head = model.classifier.wishes.head.value_or(usual_head);
  if (model.is_open()) return;

  const std::vector<ScoresCandidate> candidates = candidates_of(model);
  const GraphOutput& output = *candidates.front().output;
  const std::optional<OutputMeaning>& found = candidates.front().meaning;
  const OutputMeaning meaning = found.value_or(OutputMeaning{output.value});
  model.classifier.scores_output = output.name;
  model.classifier.logits = meaning.value;
  model.classifier.scores = meaning.scores;
  model.classifier.head = model.classifier.wishes.head.value_or(meaning.head.value_or(usual_head));
  if (model.classifier.scores == Scores::class_number) model.classifier.head = Head::softmax;

  const auto refuse = [&](const std::string& reason) {
    model.classifier.obstacle.emplace(fmt::format(
        "the model is no classifier: {}. Use `run` for its tensors, or `detect` if it finds boxes",
        reason));
  };
  if (candidates.size() > 1) {
    model.classifier.obstacle.emplace(
        "several outputs could hold the class scores: " + names_of(candidates), Missing::scores);
  } else if (!found) {
    refuse(fmt::format("its output {} is {} [{}], which is not a row of scores",
                       excerpt(output.name), to_string(output.type), fmt::join(output.dims, ", ")));
  } else if (class_count(model) > limits::classes) {
    refuse(fmt::format("it has {} outputs, past the limit of {} classes", class_count(model),
                       limits::classes));
  } else if (model.classifier.configured.regression && !model.classifier.wishes.head) {
    refuse(model.classifier.configured.source + " says that it is for regression");
  } else {
    name_classes(model);
  }
}

ModelData with_dims(ModelData model, const std::vector<Dims>& dims) {
  model.graph = graph_at(model, dims);
  model.calibration.reset();
  require_inner_outputs(model);
  if (model.preparation_for) model.preparation = model.preparation_for(model.image_shape());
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
