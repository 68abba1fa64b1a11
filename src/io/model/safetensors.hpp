#pragma once

#include <optional>

#include "cnn/output_file.hpp"
#include "cnn/weight_type.hpp"
#include "graph/graph.hpp"
#include "io/file/input_file.hpp"

namespace cnn {

bool is_safetensors(const InputFile& file);

/// Fills `network` with the file's tensors. Without one, the file's own description is used.
Graph read_safetensors(const InputFile& file, std::optional<Graph> network);

/// Writes a file that stands alone: its metadata carries the description.
void write_safetensors(OutputFile& file, Graph graph, WeightType type);

}  // namespace cnn
