#pragma once

#include <map>
#include <set>
#include <string>

#include "io/onnx/batch_tracker.hpp"
#include "io/onnx/node.hpp"
#include "io/onnx/obstacles.hpp"

namespace cnn::importer {

inline constexpr std::string_view unknown_operator = "this operator is not supported";

/// Turns a file's nodes into layers, in turn. It goes on past one that it cannot run, so as to list
/// them all.
class Translation {
 public:
  Translation(const OnnxFile& file, Builder& builder);

  [[nodiscard]] const Obstacles& obstacles() const { return obstacles_; }
  /// Only if there are no obstacles.
  [[nodiscard]] BatchTracker track_batch() const;
  [[nodiscard]] const Value& value_of(const std::string& name) const;
  /// Whether the tensor is read by something, and depends on the model's input.
  [[nodiscard]] bool is_computed(const std::string& name) const;

 private:
  void translate(const NodeRecord& record);

  const OnnxFile* file_;
  Builder* builder_;
  int batch_;
  bool in_halves_;
  std::map<std::string, Value> values_;
  std::set<std::string> wanted_;
  std::set<std::string> lost_;  ///< Outputs of refused nodes, and what depends on them.
  Obstacles obstacles_;
};

}  // namespace cnn::importer
