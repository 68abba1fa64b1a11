#include "graph/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "graph/elementwise.hpp"
#include "graph/memo.hpp"

namespace cnn {
namespace {

struct Operands {
  const Graph& graph;
  const Layer& layer;
  std::vector<Range> ranges;
  Shape first_shape;
};

Range spanning(std::initializer_list<double> ends) {
  if (std::ranges::any_of(ends, [](double end) { return std::isnan(end); })) return {};
  return {static_cast<float>(std::min(ends)), static_cast<float>(std::max(ends))};
}

Range either(Range one, Range other) {
  return spanning({one.low, one.high, other.low, other.high});
}

Range range_of(const Graph& graph, const Parameters& values) {
  if (!values) return {};
  const auto [range, has_nan] = extremes_of(graph, values);
  return has_nan ? Range{} : range;
}

Range sizes_in(Range range) {
  return {std::max({range.low, -range.high, 0.F}), std::max(-range.low, range.high)};
}

bool holds_zero(Range range) { return sizes_in(range).low == 0; }

/// For an operation that is monotone in each operand.
Range at_corners(Arithmetic::Kind kind, Range left, Range right) {
  const auto at = [&](double first, double second) {
    const bool vanishes = kind == Arithmetic::Kind::multiply && (first == 0 || second == 0);
    return vanishes ? 0 : evaluate({kind}, first, second);
  };
  return spanning({at(left.low, right.low), at(left.low, right.high), at(left.high, right.low),
                   at(left.high, right.high)});
}

Range times_count(Range range, int count) {
  return spanning({1.0 * range.low * count, 1.0 * range.high * count, range.low, range.high});
}

Range range_after(const Activation& activation, const Operands& operands) {
  using enum Activation::Kind;
  const Range input = operands.ranges[0];
  const auto at_ends = [&](Range range) {
    return spanning({evaluate(activation, range.low), evaluate(activation, range.high)});
  };
  const float parameter = activation.parameter;
  const float modulus = std::exp2(parameter);
  switch (activation.kind) {
    case identity:
    case sigmoid:
    case tanh:
    case softplus:
    case erf:
    case exp:
    case sign:
    case floor:
    case ceil:
    case truncate:
    case round:
    case quantise:
    case to_half:
    case to_bfloat16:
      return at_ends(input);
    case log:
    case sqrt:
      return at_ends(input.then(relu));
    case abs:
      return sizes_in(input);
    case power:
      if (std::fmod(parameter, 2) == 0 || input.low >= 0) return at_ends(sizes_in(input));
      return parameter > 0 ? at_ends(input) : Range{};
    case reciprocal:
      return holds_zero(input) ? Range{} : at_ends(input);
    case sin:
    case cos:
      return {-1, 1};
    case is_nan:
    case is_nonzero:
      return {0, 1};
    case replace_nan:
      return either(input, {parameter, parameter});
    case wrap:
      return {0, modulus - 1};
    case wrap_signed:
      return {-modulus / 2, modulus / 2 - 1};
    default:
      return {};
  }
}

Range range_after(const Arithmetic& arithmetic, const Operands& operands) {
  using enum Arithmetic::Kind;
  const Range left = operands.ranges[0];
  const Range right = operands.ranges[1];
  switch (arithmetic.kind) {
    case equal:
    case less:
    case less_or_equal:
      return {0, 1};
    case mask:
      return either(left, {0, 0});
    case remainder:
      return {-sizes_in(left).high, sizes_in(left).high};
    case quotient:
      if (holds_zero(right)) return {-sizes_in(left).high, sizes_in(left).high};
      break;
    case divide:
      if (holds_zero(right)) return {};
      break;
    case raise:
      if (left.low < 0) return {};
      break;
    case multiply:
      if (operands.layer.inputs[0] == operands.layer.inputs[1])
        return at_corners(multiply, sizes_in(left), sizes_in(left));
      break;
    default:
      break;
  }
  return at_corners(arithmetic.kind, left, right);
}

Range range_after(const Scale& scale, const Operands& operands) {
  using enum Arithmetic::Kind;
  return at_corners(
      add, at_corners(multiply, operands.ranges[0], range_of(operands.graph, scale.weights)),
      range_of(operands.graph, scale.bias));
}

Range range_after(const Reduction& reduction, const Operands& operands) {
  using enum Reduction::Kind;
  const Range input = operands.ranges[0];
  const int count = operands.first_shape.channels;
  switch (reduction.kind) {
    case sum:
      return times_count(input, count);
    case mean:
    case max:
      return input;
    case length:
      return times_count(sizes_in(input), count);
    case product: {
      const double largest = std::pow(sizes_in(input).high, count);
      return spanning({input.low < 0 ? -largest : 0, largest});
    }
    case first_max:
    case last_max:
      return spanning({0, count - 1.0});
    default:
      return {};
  }
}

Range range_after(const Pooling& pooling, const Operands& operands) {
  const bool sums = pooling.kind == Pooling::Kind::sum;
  return times_count(operands.ranges[0], sums ? pooling.window.size.area() : 1);
}

Range range_after(const Softmax& softmax, const Operands& /*operands*/) {
  return softmax.logarithm ? Range{.high = 0} : Range{0, 1};
}

Range range_after(const Select& /*select*/, const Operands& operands) {
  return either(operands.ranges[1], operands.ranges[2]);
}

Range range_after(const Pad& pad, const Operands& operands) {
  return either(operands.ranges[0], {pad.value, pad.value});
}

Range range_after(const Literal& literal, const Operands& operands) {
  return range_of(operands.graph, literal.weights);
}

Range range_after(const Resample& resample, const Operands& operands) {
  return resample.weights && resample.only_copies() ? operands.ranges[0] : Range{};
}

template <class Kind>
Range range_after(const Kind& /*operation*/, const Operands& operands) {
  constexpr bool copies = std::is_same_v<Kind, Rearrange> || std::is_same_v<Kind, Pick> ||
                          std::is_same_v<Kind, Concat> || std::is_same_v<Kind, Adjoin>;
  return copies ? either(operands.ranges.front(), operands.ranges.back()) : Range{};
}

bool has_infinity(const Graph& graph, const Parameters& values) {
  return values && !extremes_of(graph, values).are_finite();
}

bool can_make_infinity(const Graph& graph, const Layer& layer, Bounds& bounds) {
  constexpr float largest_logarithm = 88;
  if (const auto* literal = std::get_if<Literal>(&layer.operation))
    return has_infinity(graph, literal->weights);
  if (const auto* scale = std::get_if<Scale>(&layer.operation))
    return has_infinity(graph, scale->bias);
  if (const auto* gather = std::get_if<Gather>(&layer.operation))
    return has_infinity(graph, gather->weights);
  if (const auto* pad = std::get_if<Pad>(&layer.operation)) return std::isinf(pad->value);
  if (is_arithmetic(layer, Arithmetic::Kind::divide) ||
      is_arithmetic(layer, Arithmetic::Kind::remainder))
    return holds_zero(bounds.of(layer.inputs[1]));
  if (is_arithmetic(layer, Arithmetic::Kind::raise)) return bounds.of(layer.inputs[0]).low <= 0;
  const auto* activation = std::get_if<Activation>(&layer.operation);
  if (activation == nullptr) return false;
  const Range input = bounds.of(layer.inputs[0]);
  const float exponent = activation->parameter;
  using enum Activation::Kind;
  switch (activation->kind) {
    case log:
      return input.low <= 0;
    case sqrt:
      return input.low < 0;
    case reciprocal:
      return holds_zero(input);
    case exp:
      return input.high > largest_logarithm;
    case power:
      return (exponent < 0 && holds_zero(input)) ||
             (exponent != std::floor(exponent) && input.low < 0);
    default:
      return false;
  }
}

}  // namespace

Range Bounds::of(ValueId value) {
  for (auto next = static_cast<ValueId>(known_.size()); next <= value; ++next) {
    if (graph_->is_input(next)) {
      known_.push_back(graph_->inputs[next].type == ValueType::uint8 ? Range{0, 255} : Range{});
      continue;
    }
    const Layer& layer = graph_->layer_of(next);
    Operands operands{*graph_, layer, {}, graph_->shape_of(layer.inputs.front())};
    for (const ValueId input : layer.inputs) operands.ranges.push_back(known_[input]);
    const auto after = [&](const auto& operation) { return range_after(operation, operands); };
    known_.push_back(std::visit(after, layer.operation).then(layer.clamp));
  }
  return known_[value];
}

std::vector<bool> may_be_infinite(const Graph& graph) {
  Bounds bounds(graph);
  std::vector<bool> suspect(graph.last() + 1);
  for (ValueId value = graph.first_layer(); value <= graph.last(); ++value) {
    const Layer& layer = graph.layer_of(value);
    if (std::holds_alternative<Convolution>(layer.operation)) continue;
    suspect[value] =
        can_make_infinity(graph, layer, bounds) ||
        std::ranges::any_of(layer.inputs, [&](ValueId input) { return suspect[input]; });
  }
  return suspect;
}

Graph with_infinities_marked(Graph graph) {
  const std::vector<bool> suspect = may_be_infinite(graph);
  for (Layer& layer : graph.layers) {
    if (auto* convolution = std::get_if<Convolution>(&layer.operation))
      convolution->meets_infinity = suspect[layer.inputs.front()];
  }
  return graph;
}

}  // namespace cnn
