#pragma once

#include <filesystem>

#include "graph/model_data.hpp"

namespace cnn {

/// Reads a model from an ONNX file, as docs/onnx.md describes. Its sizes may be open.
ModelData read_onnx(const std::filesystem::path& path);
/// The same for a file's bytes. It can have no side files.
ModelData parse_onnx(std::string bytes);

}  // namespace cnn
