#pragma once

#include <map>
#include <string>

#include "io/onnx/batch_rules.hpp"

namespace cnn::importer {

/// A graph computes each image alone. For a file that leaves its batch open, this follows a batch
/// through the nodes, to learn whether that gives what the file says and where the images then lie.
class BatchTracker {
 public:
  /// `values` are the tensors as they were translated, for one image.
  BatchTracker(const OnnxFile& file, const std::vector<GraphInput>& inputs,
               const std::map<std::string, Value>& values);

  /// Sets the output's batch axis and run, or else its obstacle.
  void describe(GraphOutput& output) const;
  /// The names of the first nodes at which images may affect one another.
  [[nodiscard]] std::vector<std::string> mixers() const;

 private:
  void follow(const NodeRecord& record);
  /// One for each of the node's outputs; none if it may mix the images.
  std::vector<BatchTrace> traces_after(const NodeRecord& record);
  [[nodiscard]] BatchTrace trace_of(const std::string& name) const;

  const OnnxFile* file_;
  const std::map<std::string, Value>* values_;
  Graph scratch_;
  Budget budget_;
  std::map<std::string, BatchTrace> traces_;
  std::map<std::string, const NodeRecord*> mixed_by_;
};

}  // namespace cnn::importer
