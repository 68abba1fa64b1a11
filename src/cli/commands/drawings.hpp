#pragma once

#include <filesystem>
#include <span>

#include "cnn/model.hpp"
#include "cnn/tensor_files.hpp"
#include "options.hpp"

namespace cnn::cli {

/// How `run --png` draws one output.
class Drawings {
 public:
  /// Throws an InputError if it is to be a picture, and nothing says which values are black and
  /// white.
  Drawings(const Model& model, const TensorInfo& output, const Options& options);

  /// Takes a path for each image.
  void save(const HostTensor& tensor, std::span<const std::filesystem::path> paths) const;

 private:
  std::string name_;
  Drawing drawing_;
  PictureScale scale_;
};

}  // namespace cnn::cli
