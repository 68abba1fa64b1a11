#pragma once

#include <vector>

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

  [[nodiscard]] std::vector<Picture> of(const HostTensor& tensor) const;

 private:
  std::string name_;
  Drawing drawing_;
  PictureScale scale_;
};

}  // namespace cnn::cli
