#pragma once

#include <cstddef>

#include "cnn/head.hpp"
#include "ops/base/recipe.hpp"
#include "ops/base/tensor.hpp"

namespace cnn {

/// The 32-bit words that softmax() writes: the first step that overflowed, then a record for each
/// image of its class (-1 if a logit is not finite), its confidence and its logits.
struct ResultWords {
  std::size_t classes = 0;

  [[nodiscard]] std::size_t record_of(std::size_t image) const { return 1 + image * (2 + classes); }
  [[nodiscard]] std::size_t bytes_for(std::size_t images) const { return 4 * record_of(images); }
};

Recipe softmax(const Capabilities& device, const Tensor& logits, Head head = Head::softmax);

}  // namespace cnn
