#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cnn/shape.hpp"
#include "cnn/window.hpp"
#include "graph/view.hpp"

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

  /// The one clamp that does this one and then `next`.
  [[nodiscard]] Range then(Range next) const {
    return {std::clamp(low, next.low, next.high), std::clamp(high, next.low, next.high)};
  }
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

/// Combines two inputs value by value. An axis of size 1 is repeated to match the other input's.
struct Arithmetic {
  enum class Kind { add, subtract, multiply, divide };
  Kind kind = Kind::add;
};

/// input * weights + bias, value by value, with axes of size 1 repeated likewise.
struct Scale {
  Shape shape;         ///< Of both parameters.
  Parameters weights;  ///< [channel][y][x]
  Parameters bias;
};

/// A function of each value. `identity` is for a clamp that has no other layer to belong to.
struct Activation {
  enum class Kind { identity, leaky_relu, sigmoid, tanh, hard_swish, reciprocal };
  Kind kind = Kind::identity;
  float slope = 0;  ///< Of leaky_relu, below zero.
};

/// The channels of the first of two inputs, then those of the second.
struct Concat {};

/// Extends each axis at both ends, as numpy.pad does.
struct Pad {
  enum class Mode { constant, edge, reflect, wrap };
  std::array<int, 3> before{};  ///< Channels, rows and columns.
  std::array<int, 3> after{};
  Mode mode = Mode::constant;
  float value = 0;
};

/// Any reshape, transpose or slice. With input and output flattened as [channel][y][x], the
/// output is the values that `view` visits.
struct Rearrange {
  Shape shape;
  View view;
};

/// Over the channels of each pixel.
struct Softmax {
  bool logarithm = false;
};

using Operation = std::variant<Convolution, Dense, Pooling, Arithmetic, Scale, Activation, Concat,
                               Pad, Rearrange, Softmax>;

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
  bool assumed = false;  ///< Neither the model's file nor the user gave it.
};

/// A network as plain data. The last layer's output holds the logits; softmax is implied.
struct Graph {
  Shape input;
  Normalisation normalisation;
  std::optional<Range> calibrated_input;
  std::vector<Layer> layers;  ///< Each reads only values that come before it.
  std::vector<std::string> class_names;
  std::vector<std::string>
      onnx_files;  ///< If it was imported: the model's file and its side files.

  /// Checks the layer's geometry against its inputs, sets its shape and returns its output.
  /// With no inputs named it reads the value before it. Its parameters may be attached later.
  ValueId append(Layer layer);

  [[nodiscard]] ValueId output() const { return static_cast<ValueId>(layers.size()); }
  [[nodiscard]] Shape shape_of(ValueId value) const {
    return value == 0 ? input : layers.at(value - 1).shape;
  }
};

}  // namespace cnn
