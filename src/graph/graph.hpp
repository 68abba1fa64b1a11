#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cnn/shape.hpp"
#include "graph/window.hpp"

namespace cnn {

/// Names a tensor: 0 is the graph's input, and n + 1 is the output of layer n.
using ValueId = int;

/// Shared, so that copying a graph does not copy its weights.
using Parameters = std::shared_ptr<const std::vector<float>>;

inline Parameters share(std::vector<float> values) {
  return std::make_shared<const std::vector<float>>(std::move(values));
}

struct Range {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  bool operator==(const Range&) const = default;
};

inline constexpr Range relu{.low = 0};

/// A second input, which only fusion gives it, is added before the layer's clamp.
struct Convolution {
  int outputs = 1;
  Window window;
  int groups = 1;
  Parameters weights;   ///< [output][input in its group][y][x], not flipped.
  Parameters bias;      ///< [output]
  bool pooled = false;  ///< Set by fusion: a 2x2 max pool of stride 2 follows the clamp.
};

/// A fully-connected layer over its input flattened as [channel][y][x].
struct Dense {
  int outputs = 1;
  Parameters weights;  ///< [output][input]
  Parameters bias;     ///< [output]
};

struct Pooling {
  enum class Kind { max, average };
  Kind kind = Kind::max;
  Window window;
};

/// The sum of two inputs of one shape.
struct Add {};

using Operation = std::variant<Convolution, Dense, Pooling, Add>;

struct Layer {
  std::string name;
  Operation operation;
  std::vector<ValueId> inputs;
  Range clamp;                      ///< Applied to the operation's result.
  Shape shape;                      ///< Of the output; set by Graph::append().
  std::optional<Range> calibrated;  ///< The output's range on calibration images, for int8.
};

/// A byte becomes (byte - mean) / deviation, in float32, with one entry for each channel.
struct Normalisation {
  std::vector<float> mean;
  std::vector<float> deviation;
};

/// A network as plain data. The last layer's output holds the logits; softmax is implied.
struct Graph {
  Shape input;
  Normalisation normalisation;
  std::optional<Range> calibrated_input;
  std::vector<Layer> layers;  ///< Each reads only values that come before it.
  std::vector<std::string> class_names;

  /// Checks the layer's geometry against its inputs, sets its shape and returns its output.
  /// With no inputs named it reads the value before it. Its parameters may be attached later.
  ValueId append(Layer layer);

  [[nodiscard]] ValueId output() const { return static_cast<ValueId>(layers.size()); }
  [[nodiscard]] Shape shape_of(ValueId value) const {
    return value == 0 ? input : layers.at(value - 1).shape;
  }
};

}  // namespace cnn
