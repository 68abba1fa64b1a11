#pragma once

#include <string>
#include <unordered_map>

#include "io/onnx/batch_rules.hpp"

namespace cnn::importer {

/// Reads the nodes of a file that fixes a batch of several images as they are for one. Its values
/// hold one image's share, and its constants stay as the file has them.
class FixedBatch {
 public:
  explicit FixedBatch(int images) : images_(images) {}

  /// The node's outputs. Throws an InputError unless it keeps the images apart.
  std::vector<Value> read(const Node& node);
  /// Of a tensor that depends on the images.
  [[nodiscard]] BatchPlace place_of(const std::string& name) const;

 private:
  /// A node for one image, with what a batch rule must know of it.
  struct Share {
    Node single;
    Node trial;
    std::vector<BatchTrace> traces;
  };

  Value reshaped(const Node& node, const Node& whole);
  void share_sizes(Share& share) const;
  /// False if no constant repeats for each image.
  bool share_constants(Share& share) const;
  std::vector<Value> read_share(const Share& share);

  int images_;
  std::unordered_map<std::string, BatchPlace> places_;
};

}  // namespace cnn::importer
