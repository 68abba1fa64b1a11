#pragma once

#include "io/onnx/node.hpp"

// Windows in three dimensions, as windows in two. A volume's slices lie one below the other as rows
// of a map, and those that one window covers are stacked as channels.
namespace cnn::importer {

inline bool reads_volume(const Node& node) { return node.input(0).rank() == 5; }

Value convolved_volume(const Node& node);
Value transposed_volume(const Node& node);
/// `type` is MaxPool or AveragePool.
Value pooled_volume(const Node& node, const std::string& type);

}  // namespace cnn::importer
