#pragma once

#include <optional>

#include "cnn/output_file.hpp"
#include "cnn/weight_type.hpp"
#include "graph/model_data.hpp"
#include "io/file/input_file.hpp"

namespace cnn {

bool is_safetensors(const InputFile& file);

/// Fills `network` with the file's tensors. Without one, the file's own description is used.
ModelData read_safetensors(const InputFile& file, std::optional<ModelData> network);

/// Writes a file that stands alone: its metadata carries the description.
void write_safetensors(OutputFile& file, const ModelData& model, WeightType type);

}  // namespace cnn
