#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cnn/error.hpp"
#include "cnn/head.hpp"
#include "graph/graph.hpp"

namespace cnn {

struct ModelData;

/// What the user or a description has said of a classifier. It holds at every input size.
struct ClassifierWishes {
  std::string output;
  std::optional<Head> head;
  std::vector<std::string> class_names;
  std::string source;  ///< Of the names.
};

/// What a config.json beside the model says of it. That counts only where nothing else says.
struct ConfiguredClasses {
  std::vector<std::string> class_names;
  bool multi_label = false;
  bool regression = false;
  std::string source;
};

/// The forms in which a classifier gives its verdict.
enum class Scores {
  logits,
  probabilities,  ///< With no logits behind them, as an average of softmaxes has none.
  class_number,   ///< The result of an ArgMax.
};

/// How a model's outputs are read as classes.
struct Classifier {
  ClassifierWishes wishes;
  ConfiguredClasses configured;

  // What choose_scores() makes of those and of the graph.
  std::optional<InputError> obstacle;  ///< Why the model cannot classify.
  ValueId logits = 0;  ///< The value that holds the class scores, in the form `scores`.
  Scores scores = Scores::logits;
  std::string scores_output;  ///< The output that they were found in.
  Head head = Head::softmax;
  std::vector<std::string> class_names;
};

/// A single score stands for two classes.
bool has_one_score(const ModelData& model);
std::size_t class_count(const ModelData& model);
/// That of logits_graph(), in which a single score has become a softmax of two classes.
Head head_of_logits(const ModelData& model);
/// The part of the graph that a classifier runs. Its one output holds the logits.
Graph logits_graph(const ModelData& model);
/// The whole graph, with the logits among its outputs at logits_port().
Graph graph_with_logits(const ModelData& model);
std::size_t logits_port(const ModelData& model);
/// Whether those two graphs and the model's own are one.
bool gives_only_logits(const ModelData& model);
/// The part that a converted file holds: all that leads to the output with the scores.
Graph stored_graph(const ModelData& model);

}  // namespace cnn
