#pragma once

#include "io/onnx/file.hpp"

namespace cnn::importer {

/// The batch size that the file fixes; 0 if it is left open.
int fixed_batch(const OnnxFile& file);

/// The file's inputs for one image, with `dims` in place of their own if there are any. Throws an
/// InputError unless the first can be a batch.
std::vector<GraphInput> describe_inputs(const OnnxFile& file, const std::vector<Dims>& dims = {});

/// How the graph's input number `index` holds the file's tensor.
Value value_of_input(const Graph& graph, ValueId index);

}  // namespace cnn::importer
