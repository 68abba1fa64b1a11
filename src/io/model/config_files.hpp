#pragma once

#include <filesystem>

#include "graph/model_data.hpp"
#include "io/model/preprocess_config.hpp"

// The files that timm and Transformers save beside a model.
namespace cnn {

/// Takes from those beside `onnx_file` all that the model's own metadata leaves unsaid. A file that
/// is about another model changes nothing. One that cannot be followed becomes the preparation's
/// obstacle, and so stops only a run that needs it.
void adopt_config_files(ModelData& model, const std::filesystem::path& onnx_file);

/// Reads one that the user names, and counts it among the model's files.
PreprocessConfig read_config_file(const std::filesystem::path& path, ModelData& model);

}  // namespace cnn
