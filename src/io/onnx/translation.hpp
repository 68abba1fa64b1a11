#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_set>

#include "io/onnx/batch_tracker.hpp"
#include "io/onnx/fixed_batch.hpp"
#include "io/onnx/obstacles.hpp"
#include "io/onnx/spelt_norms.hpp"

namespace cnn::importer {

/// Turns a file's nodes into layers, in turn. It goes on past one that it cannot run, so as to list
/// them all.
class Translation {
 public:
  Translation(const OnnxFile& file, Builder& builder);

  [[nodiscard]] const Obstacles& obstacles() const { return obstacles_; }
  /// Only if there are no obstacles.
  [[nodiscard]] BatchTracker track_batch() const;
  /// Null unless the file fixes a batch of several images.
  [[nodiscard]] const FixedBatch* fixed_batch() const { return fixed_ ? &*fixed_ : nullptr; }
  [[nodiscard]] const Value& value_of(const std::string& name) const;
  /// Whether the tensor is read by something, and depends on the model's input.
  [[nodiscard]] bool is_computed(const std::string& name) const;

 private:
  /// `outer` is the file's own node that it is, or is a part of. False if an input is lost.
  bool translate(const NodeRecord& record, const NodeRecord& outer);
  bool translate_bodies(const NodeRecord& record, const NodeRecord& outer);

  const OnnxFile* file_;
  Builder* builder_;
  bool in_halves_;
  std::optional<FixedBatch> fixed_;
  Tensors tensors_;
  SpeltNorms norms_;
  std::deque<NodeRecord> unrolled_;
  std::vector<TranslatedNode> translated_;
  std::unordered_set<std::string> lost_;  ///< Outputs of refused nodes, and what depends on them.
  Obstacles obstacles_;
};

}  // namespace cnn::importer
