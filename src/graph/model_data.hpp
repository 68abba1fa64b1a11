#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cnn/calibration_report.hpp"
#include "cnn/preparation.hpp"
#include "graph/classifier.hpp"
#include "graph/graph.hpp"
#include "graph/normalisation.hpp"

namespace cnn {

/// Among the names of inner tensors, it stands for every one.
inline constexpr std::string_view all_layers = "all";

/// What a Model holds: a graph, and what it takes to classify images with it.
struct ModelData {
  Graph graph;                  ///< Without layers while a size is open.
  Normalisation normalisation;  ///< Of the first input.
  Classifier classifier;
  /// If it was imported: its own, side and configuration files.
  std::vector<std::string> onnx_files;
  std::map<std::string, std::string> metadata;

  Preparation preparation;
  std::optional<CalibrationReport> calibration;  ///< Set by calibrate().
  Sources sources;
  /// Set while a configuration file prepares the pictures of a model with open sizes.
  std::function<Preparation(const Shape& input)> preparation_for;

  /// Null unless it was imported. Makes the graph for inputs of these dims, with the named inner
  /// tensors as outputs too.
  std::function<Graph(const std::vector<Dims>&, const std::vector<std::string>&)> graph_for;
  std::vector<std::string> inner_outputs;  ///< As given to Model::with_layers().

  [[nodiscard]] bool is_open() const { return graph_for != nullptr && graph.layers.empty(); }
  [[nodiscard]] Shape image_shape() const { return graph.inputs.front().shape; }

  /// Throws an InputError if a size is open.
  void require_sizes() const;
  /// Likewise, and unless it has one input.
  void require_images() const;
  /// Likewise, and if it cannot classify.
  void require_logits() const;
  /// Throws an InputError if nothing says how bytes are normalised.
  void require_normalisation() const;
  /// Throws an InputError unless the graph is complete, and the normalisation and the class names
  /// match it.
  void check() const;
};

}  // namespace cnn
