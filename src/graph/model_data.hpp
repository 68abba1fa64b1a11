#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cnn/calibration_report.hpp"
#include "cnn/error.hpp"
#include "cnn/head.hpp"
#include "cnn/preparation.hpp"
#include "graph/graph.hpp"

namespace cnn {

/// A byte becomes (byte - mean) / deviation, in float32, with one entry for each channel.
struct Normalisation {
  std::vector<float> mean;
  std::vector<float> deviation;
  bool assumed = false;          ///< Nothing has given it, so it may serve only for noise.
  std::optional<Floats> floats;  ///< What the user says that float images hold.
};

/// Takes terms on the 0..1 scale: one value, one for each channel, or none to keep those it has.
void set_normalisation(Normalisation& normalisation, std::span<const double> mean,
                       std::span<const double> deviation);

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

/// Among the names of inner tensors, it stands for every one.
inline constexpr std::string_view all_layers = "all";

/// What a Model holds: a graph, and what it takes to classify images with it.
struct ModelData {
  Graph graph;                  ///< Without layers while a size is open.
  Normalisation normalisation;  ///< Of the first input.
  ValueId logits = 0;           ///< The value that holds the class scores, in the form `scores`.
  std::vector<std::string> class_names;
  std::vector<std::string>
      onnx_files;  ///< If it was imported: its own, side and configuration files.
  std::map<std::string, std::string> metadata;

  Preparation preparation;
  std::optional<CalibrationReport> calibration;  ///< Set by calibrate().
  Head head = Head::softmax;
  ClassifierWishes wishes;
  std::optional<InputError> refusal;  ///< Why it cannot classify.
  Scores scores = Scores::logits;
  std::string scores_output;  ///< The output that they were found in.
  ConfiguredClasses configured;
  Sources sources;
  /// Set while a configuration file prepares the pictures of a model with open sizes.
  std::function<Preparation(const Shape& input)> preparation_for;

  /// Null unless it was imported. Makes the graph for inputs of these dims, with the named inner
  /// tensors as outputs too.
  std::function<Graph(const std::vector<Dims>&, const std::vector<std::string>&)> graph_for;
  std::vector<std::string> inner_outputs;  ///< As given to Model::with_layers().

  [[nodiscard]] bool is_open() const { return graph_for != nullptr && graph.layers.empty(); }
  [[nodiscard]] Shape image_shape() const { return graph.inputs.front().shape; }
  /// A single score stands for two classes.
  [[nodiscard]] bool has_one_score() const;
  [[nodiscard]] std::size_t class_count() const;
  /// That of logits_graph(), in which a single score has become a softmax of two classes.
  [[nodiscard]] Head head_of_logits() const;
  /// The part of the graph that a classifier runs. Its one output holds the logits.
  [[nodiscard]] Graph logits_graph() const;
  /// The whole graph, with the logits among its outputs at logits_port().
  [[nodiscard]] Graph graph_with_logits() const;
  [[nodiscard]] std::size_t logits_port() const;
  /// Whether those two graphs and its own are one.
  [[nodiscard]] bool gives_only_logits() const;
  /// The part that a converted file holds: all that leads to the output with the scores.
  [[nodiscard]] Graph stored_graph() const;

  /// Throws an InputError if a size is open.
  void require_sizes() const;
  /// Likewise, and unless it has one input.
  void require_images() const;
  /// Likewise, and if there is a refusal.
  void require_logits() const;
  /// Throws an InputError if nothing says how bytes are normalised.
  void require_normalisation() const;
  /// Throws an InputError unless the graph is complete, and the normalisation and the class names
  /// match it.
  void check() const;
};

}  // namespace cnn
