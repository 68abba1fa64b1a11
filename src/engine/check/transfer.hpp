#pragma once

#include "device/context.hpp"
#include "ops/base/tensor.hpp"
#include "reference/maps.hpp"

// Slow, exact copies between tensors of any layout and the reference's maps, for checks.
namespace cnn {

/// Rounds `maps` into the tensor's first images, and zeroes their padding channels.
void upload(const Context& context, const cl::Buffer& buffer, const Tensor& tensor,
            const Maps& maps);

/// The real values of the tensor's first `images`.
Maps download(const Context& context, const cl::Buffer& buffer, const Tensor& tensor, int images);

}  // namespace cnn
