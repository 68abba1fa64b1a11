#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "io/onnx/node.hpp"

// For each operator, where it leaves the images of a batch.
namespace cnn::importer {

/// The size of the batch that is followed. Not 2, which a product and a sum of sizes would share.
inline constexpr int trial_batch = 3;

/// In a batch, `axis` is longer by the number of images, which take turns of `run` steps along it.
struct BatchPlace {
  int axis = 0;
  int run = 1;

  bool operator==(const BatchPlace&) const = default;
};

/// What is known of a tensor in a trial batch. With neither member, it is as for one image.
struct BatchTrace {
  std::optional<BatchPlace> place;  ///< It holds what each image would give alone.
  std::optional<Value> constant;    ///< Its values, if they follow from the batch's size alone.
};

struct BatchStep {
  const Node& single;  ///< The node as it was translated, for one image.
  const Node& trial;   ///< With the trial batch's dims and constants.
  const Operator& evaluate;
  const std::vector<BatchTrace>& inputs;
  const Dims& output;  ///< For one image.
};

/// One image's `dims` in a trial batch.
Dims in_trial_batch(Dims dims, BatchPlace place);

/// The place in a node's outputs. Empty unless it surely treats each image as it would one alone.
std::optional<BatchPlace> place_after(const BatchStep& step);

}  // namespace cnn::importer
