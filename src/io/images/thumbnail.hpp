#pragma once

#include <cstddef>
#include <string>

#include "cnn/images.hpp"
#include "graph/model_data.hpp"

namespace cnn {

/// A PNG file of one image. Floats are taken back through the model's preparation, and an image
/// that is not RGB shows its first channel.
std::string thumbnail(const ImageSource& images, std::size_t index, const ModelData& model);

}  // namespace cnn
