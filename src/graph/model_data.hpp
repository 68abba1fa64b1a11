#pragma once

#include <functional>
#include <map>
#include <optional>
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
  bool assumed = false;  ///< Neither the model's file nor the user gave it.
};

/// What the user has said of a classifier. It holds at every input size.
struct ClassifierWishes {
  std::string output;
  std::optional<Head> head;
  std::vector<std::string> class_names;
};

/// Among the names of inner tensors, it stands for every one.
inline constexpr std::string_view all_layers = "all";

/// What a Model holds: a graph, and what it takes to classify images with it.
struct ModelData {
  Graph graph;                  ///< Without layers while a size is open.
  Normalisation normalisation;  ///< Of the first input.
  ValueId logits = 0;           ///< The value that the head makes probabilities of.
  std::vector<std::string> class_names;
  std::vector<std::string> onnx_files;  ///< If it was imported: its file and its side files.
  std::map<std::string, std::string> metadata;

  Preparation preparation;
  std::optional<CalibrationReport> calibration;  ///< Set by calibrate().
  Head head = Head::softmax;
  ClassifierWishes wishes;
  std::optional<InputError> refusal;  ///< Why it cannot classify.
  std::string doubt;                  ///< Why it seems to be no classifier.

  /// Null unless it was imported. Makes the graph for inputs of these dims, with the named inner
  /// tensors as outputs too.
  std::function<Graph(const std::vector<Dims>&, const std::vector<std::string>&)> graph_for;
  std::vector<std::string> inner_outputs;  ///< As given to Model::with_layers().

  [[nodiscard]] bool is_open() const { return graph_for != nullptr && graph.layers.empty(); }
  [[nodiscard]] Shape image_shape() const { return graph.inputs.front().shape; }
  /// That of logits_graph(), in which a single sigmoid has become a softmax of two classes.
  [[nodiscard]] Head head_of_logits() const;
  /// The part of the graph that a classifier runs. Its one output holds the logits.
  [[nodiscard]] Graph logits_graph() const;

  /// Throws an InputError if a size is open.
  void require_sizes() const;
  /// Likewise, and unless it has one input.
  void require_images() const;
  /// Likewise, and if there is a refusal.
  void require_logits() const;
  /// Throws an InputError unless the graph is complete, and the normalisation and the class names
  /// match it.
  void check() const;
};

}  // namespace cnn
