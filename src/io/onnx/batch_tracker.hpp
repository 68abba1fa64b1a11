#pragma once

#include <string>
#include <unordered_map>

#include "io/onnx/batch_rules.hpp"
#include "io/onnx/tensors.hpp"

namespace cnn::importer {

struct TranslatedNode {
  const NodeRecord* record = nullptr;
  const NodeRecord* outer = nullptr;  ///< The file's own node that it is, or is a part of.
  /// For an If or a Loop, which comes after its parts: the constants that chose those.
  std::vector<std::string> deciders;
};

/// A graph computes each image alone. For a file that leaves its batch open, this follows a batch
/// through the nodes, to learn whether that gives what the file says and where the images then lie.
class BatchTracker {
 public:
  /// `tensors` are as they were translated, for one image.
  BatchTracker(const std::vector<TranslatedNode>& nodes, const Tensors& tensors, const Graph& graph,
               int opset);

  /// Sets the output's batch axis and run, or else its obstacle.
  void describe(GraphOutput& output) const;
  /// The names of the first nodes at which images may affect one another.
  [[nodiscard]] std::vector<std::string> mixers() const;

 private:
  void follow(const TranslatedNode& node);
  /// One for each of the node's outputs; none if it may mix the images.
  std::vector<BatchTrace> traces_after(const TranslatedNode& node);
  /// Likewise, by the operator's rule.
  [[nodiscard]] std::vector<BatchTrace> traces_by_rule(const Node& single, const Node& trial,
                                                       const std::vector<BatchTrace>& inputs) const;
  [[nodiscard]] BatchTrace trace_of(const std::string& name) const;

  const Tensors* tensors_;
  int opset_;
  Graph scratch_;
  Budget budget_;
  std::unordered_map<std::string, BatchTrace> traces_;
  std::unordered_map<std::string, const NodeRecord*> mixed_by_;
  /// Constants whose dims the trial shows for every batch, but not their values.
  std::unordered_map<std::string, const NodeRecord*> bent_by_;
};

}  // namespace cnn::importer
