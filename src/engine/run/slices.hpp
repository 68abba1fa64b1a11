#pragma once

#include <vector>

#include "device/context.hpp"
#include "engine/run/dispatcher.hpp"

// A part that has the device to itself would leave it idle during its upload. So it is uploaded in
// slices, and its first steps run on each as it arrives. Unlike a part, a slice pays only for those
// steps' launches.
namespace cnn {

struct Slice {
  Batch batch;  ///< Within its part.
  cl::Buffer input;
  cl::Event uploaded;
};

/// None, if the upload is too short to gain. `image_bytes` is of each buffer that will be sliced,
/// the input first.
std::vector<Batch> slices_of(int images, const std::vector<std::size_t>& image_bytes);

cl::Buffer slice_of(cl::Buffer whole, Batch batch, std::size_t image_bytes);

}  // namespace cnn
