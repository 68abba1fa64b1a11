#pragma once

#include <optional>
#include <vector>

#include "cnn/head.hpp"

namespace cnn {

/// How a picture's bytes become a network's values: (byte - mean) / deviation, in float32.
struct PixelRule {
  std::vector<float> mean;  ///< For each of the network's channels.
  std::vector<float> deviation;
  bool reversed = false;  ///< The network takes the channels in the other order.

  bool operator==(const PixelRule&) const = default;
};

/// What a step between a caller's tensor and a network's does, besides changing layout and type.
struct EdgeRule {
  std::optional<PixelRule> pixels;
  std::optional<Head> head;  ///< Its output is then as head_records() says.

  bool operator==(const EdgeRule&) const = default;
};

}  // namespace cnn
