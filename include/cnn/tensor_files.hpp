#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "cnn/picture.hpp"
#include "cnn/tensor.hpp"

#pragma GCC visibility push(default)
namespace cnn {

/// Reads a .npy array of floats or bytes.
HostTensor load_tensor(const std::filesystem::path& path);
/// Writes a .npy array of the tensor's type.
void save_tensor(const std::filesystem::path& path, const HostTensor& tensor);

enum class Drawing {
  automatic,  ///< Floats of 1 or 3 channels as a picture, unless they look like logits.
  picture,    ///< Grey or RGB, from the scale 0..1, -1..1 or 0..255 that the values lie on.
  mask,       ///< A colour for each pixel's class, and black for class 0.
};

/// Whether draw() takes a tensor of this shape: [n, y, x], [n, channel, y, x] or [n, y, x, 1 or 3].
bool is_drawable(const std::vector<int>& shape, Drawing drawing = Drawing::automatic);
/// A picture for each image of the tensor.
std::vector<Picture> draw(const HostTensor& tensor, Drawing drawing = Drawing::automatic);

}  // namespace cnn
#pragma GCC visibility pop
