#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace cnn {

/// A byte becomes (byte - mean) / deviation, in float32, with one entry for each channel.
struct Normalisation {
  std::vector<float> mean;
  std::vector<float> deviation;
  bool assumed = false;  ///< Neither the model's file nor the user gave it.
};

/// What a Model holds: a graph, and what it takes to classify images with it.
struct ModelData {
  Graph graph;
  Normalisation normalisation;  ///< Of the first input.
  ValueId logits = 0;           ///< The value whose softmax gives the classes' probabilities.
  std::vector<std::string> class_names;
  std::vector<std::string> onnx_files;  ///< If it was imported: its file and its side files.

  [[nodiscard]] Shape image_shape() const { return graph.inputs.front().shape; }
  /// The part of the graph that a classifier runs. Its one output holds the logits.
  [[nodiscard]] Graph logits_graph() const;

  /// Throws an InputError unless the graph is complete, and the normalisation and the class names
  /// match it.
  void check() const;
};

}  // namespace cnn
