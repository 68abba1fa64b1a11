#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace cnn {

struct Prediction {
  int label = 0;         ///< The class with the largest logit; ties go to the lowest.
  float confidence = 0;  ///< Its probability, by the model's head.
};

/// A transfer or a kernel launch. Times are in seconds from the start of the job.
struct TimelineEvent {
  std::string name;
  int device = 0;    ///< As DeviceInfo::index.
  std::string lane;  ///< The queue that ran it.
  double start = 0;
  double seconds = 0;
};

/// What a session made of some images, in their order.
struct Results {
  std::vector<Prediction> predictions;
  std::size_t classes = 0;
  std::vector<float> logits;  ///< [image][class]: the values that enter the head.
  double seconds = 0;         ///< Wall time from the first image read to the last prediction.
  std::vector<std::string> warnings;
  std::vector<std::size_t> images_by_device;  ///< For each session that took part.
  std::vector<TimelineEvent> timeline;        ///< If the options ask for a trace.

  [[nodiscard]] std::span<const float> logits_of(std::size_t image) const {
    return std::span(logits).subspan(image * classes, classes);
  }
};

}  // namespace cnn
#pragma GCC visibility pop
