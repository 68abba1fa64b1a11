#pragma once

#pragma GCC visibility push(default)
namespace cnn {

/// How a classifier's logits become probabilities.
enum class Head {
  softmax,
  sigmoid,  ///< For each class by itself. A single score z is two classes, with logits 0 and z.
};

}  // namespace cnn
#pragma GCC visibility pop
