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
#include "cnn/tensor.hpp"
#include "cnn/window.hpp"
#include "graph/indexing.hpp"
#include "graph/view.hpp"

namespace cnn {

/// Names a tensor. The graph's inputs come first, then the output of each layer.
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

/// A fully-connected layer over its input flattened as [channel][y][x].
struct Dense {
  int outputs = 1;
  Parameters weights;  ///< [output][input]
  Parameters bias;     ///< [output]
};

struct Pooling {
  enum class Kind { max, average, sum };
  Kind kind = Kind::max;
  Window window;
};

/// Combines two inputs value by value. An axis of size 1 is repeated to match the other input's.
struct Arithmetic {
  enum class Kind {
    add,
    subtract,
    multiply,
    divide,
    quotient,  ///< Of whole numbers, rounded towards zero.
    raise,
    max,
    min,
    equal,  ///< Comparisons give 1 or 0.
    less,
    less_or_equal,
    mask,       ///< The first where the second is not 0, and 0 elsewhere.
    remainder,  ///< With the sign of the dividend.
  };
  Kind kind = Kind::add;
};

/// The second of three inputs where the first is not 0, and the third elsewhere. Axes of size 1 are
/// repeated likewise.
struct Select {};

/// input * weights + bias, value by value, with axes of size 1 repeated likewise.
struct Scale {
  Shape shape;         ///< Of both parameters.
  Parameters weights;  ///< [channel][y][x]
  Parameters bias;
};

/// A function of each value. `identity` is for a clamp that has no other layer to belong to.
struct Activation {
  enum class Kind {
    identity,
    leaky_relu,
    sigmoid,
    tanh,
    hard_swish,
    reciprocal,
    gelu,
    gelu_tanh,
    mish,
    elu,
    softplus,
    erf,
    exp,
    log,
    sqrt,
    power,
    abs,
    sign,
    floor,
    ceil,
    truncate,
    round,     ///< Ties go to the even number.
    quantise,  ///< Rounds to a multiple of a step. The layer's clamp bounds the multiples.
    sin,
    cos,
    is_nan,
    is_nonzero,
    replace_nan,
    to_half,  ///< These two round to the nearest number of that format.
    to_bfloat16,
    wrap,  ///< These two keep the low bits of a whole number.
    wrap_signed,
  };
  Kind kind = Kind::identity;
  /// The slope of leaky_relu, the alpha of elu, the exponent of power, the step of quantise, what
  /// replace_nan gives for a NaN, or the number of bits that a wrap keeps.
  float parameter = 0;
};

/// One operation of a list that a convolution applies to each value on its way in or out.
struct Elementwise {
  struct Operand {
    /// One of the layer's inputs. Otherwise 0 is the value that the list starts from, and n is the
    /// result of its nth operation.
    bool is_tensor = false;
    int index = 0;

    bool operator==(const Operand&) const = default;
  };

  std::variant<Activation, Arithmetic, Scale, Select> operation;
  std::vector<Operand> operands;
  Range clamp;
};

using ElementwiseList = std::vector<Elementwise>;

struct Convolution {
  int outputs = 1;
  Window window;
  int groups = 1;
  Parameters weights;  ///< [output][input in its group][y][x], not flipped.
  Parameters bias;     ///< [output]

  // Set by fusion, which also adds the inputs that the lists read.
  bool pooled = false;       ///< A 2x2 max pool of stride 2 follows the sum.
  ElementwiseList prologue;  ///< For each input value. The padding stays zero.
  ElementwiseList epilogue;  ///< After the bias and the pool, and before the layer's clamp.
  /// Its input may hold an infinity, which must reach only the sums that it is a term of.
  bool meets_infinity = false;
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

  /// For each output channel, the channel of an `input` that it copies, if that is all it does.
  [[nodiscard]] std::optional<std::vector<int>> picked_channels(const Shape& input) const;
};

/// For each output channel, a copy of one of the input's.
struct Pick {
  std::vector<int> channels;
};

/// Over the channels of each pixel.
struct Softmax {
  bool logarithm = false;
};

/// One value from the channels of each pixel.
struct Reduction {
  /// The last two give the number of the first, or the last, channel that holds the largest value.
  enum class Kind { sum, mean, product, max, log_sum_exp, length, first_max, last_max };
  Kind kind = Kind::sum;
};

/// Gives the channels of each pixel a mean of 0 and a variance of 1, then scales each channel.
struct LayerNorm {
  float epsilon = 1e-5F;  ///< Added to the variance.
  Parameters weights;     ///< [channel]
  Parameters bias;
  bool centred = true;  ///< Otherwise no mean is taken off, as in an RMS norm.
  /// The divisor is max(sqrt(variance + epsilon), least_deviation) + added_deviation.
  float least_deviation = 0;
  float added_deviation = 0;
};

/// The same over all the pixels of each group of channels.
struct GroupNorm {
  int groups = 1;
  float epsilon = 1e-5F;
  Parameters weights;  ///< [channel]
  Parameters bias;
};

/// x / (offset + alpha * the mean square of `size` channels around x) ^ beta
struct LocalResponseNorm {
  int size = 1;
  float alpha = 1e-4F;
  float beta = 0.75F;
  float offset = 1;
};

/// The second of two inputs below the first, or to its right.
struct Adjoin {
  bool below = false;
};

/// The same values for every image. It ignores its input.
struct Literal {
  Shape shape;
  Parameters weights;  ///< [channel][y][x]
};

/// Any resizing: an output pixel is a weighted sum of neighbouring input pixels, with weights that
/// are products of a row's and a column's. Taps beyond an edge read the edge.
struct Resample {
  struct Axis {
    int taps = 1;
    std::vector<int> starts;  ///< For each output position, the input position of its first tap.

    [[nodiscard]] std::size_t weight_count() const { return starts.size() * taps; }
  };
  Axis rows;
  Axis columns;
  Parameters weights;  ///< [row][tap], then [column][tap]

  [[nodiscard]] bool only_copies() const;
};

/// A matrix product for each row y: output[n][y][m] = Σ first[k][y][m] * second[n][y][k].
struct MatrixProduct {};

/// softmax(scale * queries * keysᵀ + bias) * values, for each of several heads. Its first three
/// inputs are read where they lie: a query, key, value or result is a run of one pixel's channels,
/// and a view visits where the runs start, as [head][token], in a tensor flattened as
/// [channel][y][x].
struct Attention {
  /// A further input that is part of the bias, such as a mask.
  struct Term {
    View rows;  ///< Where each query's values start, as [head][query].
    View keys;  ///< How many channels on from there each key's lies.
    float factor = 1;
  };
  static constexpr std::size_t first_term = 3;  ///< Among the inputs.
  static constexpr std::size_t most_terms = 2;

  int heads = 1;  ///< Those of all the windows, if the map is cut into windows.
  int queries = 1;
  int keys = 1;
  int depth = 1;               ///< Of a query and a key.
  int value_depth = 1;         ///< Of a value and a result.
  std::array<View, 4> starts;  ///< Of the queries, keys, values and results.
  Shape shape;                 ///< Of the output.
  float scale = 1;
  bool biased = false;
  Parameters bias;          ///< [head][query][key]
  bool clears_nan = false;  ///< Weights that the softmax leaves as NaN count as 0.
  std::vector<Term> terms;

  [[nodiscard]] bool has_bias() const { return biased || !terms.empty(); }
};

using Operation =
    std::variant<Convolution, Dense, Pooling, Arithmetic, Scale, Activation, Concat, Pad, Rearrange,
                 Softmax, Reduction, LayerNorm, GroupNorm, LocalResponseNorm, Adjoin, Literal,
                 Resample, MatrixProduct, Attention, Select, Pick, Integral, IntegerLiteral, Gather,
                 Scatter, TopK, Suppression, Scan, Locate, PoolPlaces, Sampling, RegionPooling>;

/// What a value's numbers are; each kind includes those before it. Integers are stored as int32.
/// Booleans and bytes are stored as the reals are, since every precision holds them.
enum class Domain { boolean, byte, integer, real };

Domain domain_of(ValueType type);

struct Layer {
  std::string name;
  Operation operation;
  std::vector<ValueId> inputs;
  Range clamp;                      ///< Applied to the operation's result.
  Shape shape;                      ///< Of the output; set by Graph::append().
  std::optional<Range> calibrated;  ///< The output's range on calibration images, for int8.
  Domain domain = Domain::real;     ///< Of the output; set by Graph::append().
};

/// A tensor's sizes as the model's own file has them, for a batch of one image.
using Dims = std::vector<int>;

inline Dims planar_dims(const Shape& shape) {
  return {1, shape.channels, shape.height, shape.width};
}

struct GraphInput {
  Shape shape;
  std::optional<Range> calibrated;
  std::string name = "input";
  Dims dims = planar_dims(shape);
  bool channels_last = false;  ///< Callers hold it as [y][x][channel].
  ValueType type = ValueType::float32;
  bool batched = true;  ///< Otherwise callers hold one, which all images share.
};

/// Callers hold it as [channel][y][x], whatever its dims.
struct GraphOutput {
  ValueId value = 0;
  std::string name;
  Dims dims;
  ValueType type = ValueType::float32;
  int batch_axis = 0;    ///< As in TensorInfo.
  int batch_run = 0;     ///< Images take turns of so many values; 0 if each lies whole.
  std::string obstacle;  ///< Why it holds only for a batch of one image, if that is so.
  /// Unless it is -1, the axis whose length depends on the data, and is at most that in `dims`. The
  /// value then holds one more number, at its end: the true length.
  int varying_axis = -1;

  /// With 0 for such a length.
  [[nodiscard]] Dims known_dims() const {
    Dims known = dims;
    if (varying_axis >= 0) known[varying_axis] = 0;
    return known;
  }
};

class Memo;

/// A network as plain data.
struct Graph {
  std::vector<GraphInput> inputs;
  std::vector<Layer> layers;  ///< Each reads only values that come before it.
  std::vector<GraphOutput> outputs;
  std::shared_ptr<Memo> memo;  ///< Shared by all sizes of a model; null if its file fixes them.

  /// With one input, and as yet no layers.
  static Graph taking(const Shape& shape, std::optional<Range> calibrated = {}) {
    return {.inputs = {{shape, calibrated}}};
  }

  /// Checks the layer's geometry against its inputs, sets its shape and returns its output.
  /// With no inputs named it reads the value before it. Its parameters may be attached later.
  ValueId append(Layer layer);
  /// That of a dense layer is a row, and any other a map.
  [[nodiscard]] GraphOutput as_output(ValueId value, std::string name) const;
  void output_last(std::string name = "output") {
    outputs.push_back(as_output(last(), std::move(name)));
  }

  [[nodiscard]] ValueId first_layer() const { return static_cast<ValueId>(inputs.size()); }
  [[nodiscard]] ValueId last() const {
    return first_layer() + static_cast<ValueId>(layers.size()) - 1;
  }
  [[nodiscard]] bool is_input(ValueId value) const { return value < first_layer(); }
  [[nodiscard]] bool is_output(ValueId value) const {
    return std::ranges::count(outputs, value, &GraphOutput::value) > 0;
  }
  [[nodiscard]] const Layer& layer_of(ValueId value) const {
    return layers.at(value - first_layer());
  }
  [[nodiscard]] Layer& layer_of(ValueId value) { return layers.at(value - first_layer()); }
  [[nodiscard]] Shape shape_of(ValueId value) const {
    return is_input(value) ? inputs.at(value).shape : layer_of(value).shape;
  }
  [[nodiscard]] Domain domain_of(ValueId value) const {
    return is_input(value) ? cnn::domain_of(inputs.at(value).type) : layer_of(value).domain;
  }
  [[nodiscard]] const std::optional<Range>& calibrated(ValueId value) const {
    return is_input(value) ? inputs.at(value).calibrated : layer_of(value).calibrated;
  }
  [[nodiscard]] std::optional<Range>& calibrated(ValueId value) {
    return is_input(value) ? inputs.at(value).calibrated : layer_of(value).calibrated;
  }

  /// How many times each value is read. Being an output counts as once.
  [[nodiscard]] std::vector<int> count_readers() const;
  /// Without the layers that no output depends on.
  [[nodiscard]] Graph pruned() const;
};

}  // namespace cnn
