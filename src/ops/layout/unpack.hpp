#pragma once

#include "ops/base/recipe.hpp"
#include "ops/base/sizes.hpp"

namespace cnn {

inline bool has_few_channels(const Tensor& tensor) {
  return tensor.shape.channels <= picture_layout.channel_multiple;
}

/// What reorder() does for a layout without padding channels. A value too large for a half becomes
/// infinite, as a caller who asked for halves expects.
Recipe unpack(const Capabilities& device, const Tensor& input, const Tensor& output, bool open);

/// For a copy of the tensor. As few channels as a picture has are taken to stay so.
inline Sizes sizes_of_copy(const Tensor& tensor, bool open) {
  return has_few_channels(tensor) ? Sizes::of_maps(open) : Sizes::of_shapes(open);
}

}  // namespace cnn
