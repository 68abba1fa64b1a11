#pragma once

#include "cnn/head.hpp"
#include "ops/base/recipe.hpp"
#include "ops/base/tensor.hpp"

namespace cnn {

/// What softmax() writes for each image: its class (-1 if a logit is not finite), its confidence
/// and its logits.
inline Tensor head_records(const Tensor& logits) {
  return {{2 + static_cast<int>(logits.shape.size()), 1, 1}, logits.images, Element::f32, planar};
}

Recipe softmax(const Capabilities& device, const Tensor& logits, Head head = Head::softmax);

}  // namespace cnn
