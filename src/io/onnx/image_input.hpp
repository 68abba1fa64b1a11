#pragma once

#include "io/onnx/file.hpp"

namespace cnn::importer {

/// How a model's input tensor holds an image.
struct ImageInput {
  Shape shape;
  Value value;    ///< For one image.
  int batch = 1;  ///< As fixed in the file; 1 if it is left open.
};

/// Throws an InputError unless the model has one input, and that can be a batch of images.
ImageInput find_image_input(const OnnxFile& file);

}  // namespace cnn::importer
