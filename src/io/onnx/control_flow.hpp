#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/onnx/file.hpp"

namespace cnn::importer {

/// Whether the node is an If or a Loop. Those have no row, since they stand for other nodes.
bool is_control_flow(const NodeRecord& node);

/// What takes those nodes.
struct NodeSink {
  std::function<void(NodeRecord)> translate;
  std::function<const Value&(const std::string&)> value_of;
};

/// Gives the sink the branch that an If takes, or each turn of a Loop. Where the data decide an If,
/// it gets both branches and a choice between them. Returns the constants that decided.
std::vector<std::string> unroll(const NodeRecord& node, const NodeSink& sink);

}  // namespace cnn::importer
