#pragma once

#include <filesystem>

#include "graph/graph.hpp"

namespace cnn {

/// Reads a complete graph from an ONNX file, as docs/onnx.md describes.
Graph read_onnx(const std::filesystem::path& path);

}  // namespace cnn
