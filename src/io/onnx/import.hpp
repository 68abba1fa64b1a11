#pragma once

#include <filesystem>

#include "graph/model_data.hpp"

namespace cnn {

/// Reads a complete model from an ONNX file, as docs/onnx.md describes.
ModelData read_onnx(const std::filesystem::path& path);

}  // namespace cnn
