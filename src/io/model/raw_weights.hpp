#pragma once

#include "cnn/output_file.hpp"
#include "graph/graph.hpp"
#include "io/file/input_file.hpp"

// The course's network.bin: every tensor as float32, in layer order, with no header.

namespace cnn {

void read_raw_weights(const InputFile& file, Graph& graph);
void write_raw_weights(OutputFile& file, Graph graph);

}  // namespace cnn
