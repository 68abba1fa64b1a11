#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace cnn {

struct Prediction {
  int label = 0;         ///< The class with the largest logit; ties go to the lowest.
  float confidence = 0;  ///< Its softmax probability.
};

/// What a session made of some images, in their order.
struct Results {
  std::vector<Prediction> predictions;
  std::size_t classes = 0;
  std::vector<float> logits;  ///< [image][class]: the values that enter softmax.
  double seconds = 0;         ///< Wall time from the first image read to the last prediction.
  std::vector<std::string> warnings;

  [[nodiscard]] std::span<const float> logits_of(std::size_t image) const {
    return std::span(logits).subspan(image * classes, classes);
  }
};

}  // namespace cnn
