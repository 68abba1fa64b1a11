#pragma once

#include <onnxruntime_cxx_api.h>

#include <optional>
#include <string>
#include <vector>

#include "cnn/tensor.hpp"

namespace cnn::provider {

/// A tensor's, with -1 for one that is open.
using Sizes = std::vector<std::int64_t>;

/// Some nodes of a graph, and the tensors by which they meet the rest.
struct Subgraph {
  std::vector<Ort::ConstNode> nodes;
  std::vector<Ort::ConstValueInfo> inputs;  ///< Without the constants.
  std::vector<Ort::ConstValueInfo> outputs;
};

/// Undefined for what is no tensor, or has no type.
ONNXTensorElementDataType element_of(Ort::ConstValueInfo value);
/// Empty unless a subgraph's inputs and outputs may be of that type.
std::optional<ValueType> type_at_edge(ONNXTensorElementDataType element);
/// What names a node in a serialised subgraph. Its own name may be empty, or another's too.
std::string label_of(Ort::ConstNode node);

/// As an ONNX file that stands alone.
std::string serialise(Ort::ConstGraph graph, const Subgraph& subgraph);

/// Such a file, with those sizes for its inputs.
std::string with_input_sizes(const std::string& file, const std::vector<Sizes>& sizes);

}  // namespace cnn::provider
