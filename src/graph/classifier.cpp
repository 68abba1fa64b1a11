#include "graph/classifier.hpp"

#include <algorithm>

#include "graph/logits.hpp"
#include "graph/model_data.hpp"

namespace cnn {

bool has_one_score(const ModelData& model) {
  return !model.is_open() && model.classifier.scores != Scores::class_number &&
         model.graph.shape_of(model.classifier.logits).size() == 1;
}

std::size_t class_count(const ModelData& model) {
  if (model.classifier.scores == Scores::class_number)
    return model.graph.shape_of(model.graph.layer_of(model.classifier.logits).inputs.front())
        .size();
  return has_one_score(model) ? 2 : model.graph.shape_of(model.classifier.logits).size();
}

Head head_of_logits(const ModelData& model) {
  return has_one_score(model) ? Head::softmax : model.classifier.head;
}

bool gives_only_logits(const ModelData& model) {
  return !model.classifier.obstacle && model.graph.outputs.size() == 1 && logits_port(model) == 0;
}

std::size_t logits_port(const ModelData& model) {
  if (model.classifier.scores != Scores::logits || has_one_score(model))
    return model.graph.outputs.size();
  return std::ranges::find(model.graph.outputs, model.classifier.logits, &GraphOutput::value) -
         model.graph.outputs.begin();
}

Graph logits_graph(const ModelData& model) {
  Graph part = graph_with_logits(model);
  part.outputs = {part.outputs[logits_port(model)]};
  return part.pruned();
}

Graph graph_with_logits(const ModelData& model) {
  model.require_logits();
  if (logits_port(model) < model.graph.outputs.size()) return model.graph;
  Graph part = model.graph;
  ValueId value = model.classifier.logits;
  if (model.classifier.scores == Scores::class_number) value = append_logits_of_class(part, value);
  if (model.classifier.scores == Scores::probabilities)
    value = append_logits_of_probabilities(
        part, value, has_one_score(model) ? Head::sigmoid : model.classifier.head);
  if (has_one_score(model)) value = append_two_classes(part, value);
  part.outputs.push_back({value, "logits", {1, static_cast<int>(class_count(model))}});
  return part;
}

Graph stored_graph(const ModelData& model) {
  Graph part = model.graph;
  if (part.outputs.size() > 1)
    std::erase_if(part.outputs, [&](const GraphOutput& output) {
      return output.name != model.classifier.scores_output;
    });
  return part.pruned();
}

}  // namespace cnn
