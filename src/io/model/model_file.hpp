#pragma once

#include <filesystem>

#include "cnn/weight_type.hpp"
#include "graph/model_data.hpp"

namespace cnn {

/// Reads a complete model. An empty `description` means the one inside a safetensors file, or
/// `usual_description` for raw weights. An .onnx file takes no description, and brings the
/// configuration files beside it.
ModelData read_model(const std::filesystem::path& weights, const std::filesystem::path& description,
                     const std::filesystem::path& usual_description);

/// The same for the bytes of an .onnx file, which has no files beside it.
ModelData parse_model(std::string onnx_bytes);

/// An imported model has no description file, so its raw weights are of use only if it is the usual
/// network. Throws an InputError if `path` would be such a useless file.
void check_readable(const std::filesystem::path& path, const ModelData& model,
                    const std::filesystem::path& usual_description);

/// Writes safetensors if the name ends so, and otherwise raw float32 weights.
void write_model(const std::filesystem::path& path, const ModelData& model, WeightType type);

}  // namespace cnn
