// Operators that combine tensors value by value. On constants alone they are worked out here.

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "graph/elementwise.hpp"
#include "io/onnx/integers.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

using Binary = std::function<double(double, double)>;
using Kind = Arithmetic::Kind;

constexpr double infinity = std::numeric_limits<double>::infinity();

Value aligned(const Value& value, const Dims& dims) {
  Dims own = value.dims;
  own.insert(own.begin(), dims.size() - own.size(), 1);
  return value.reshaped(own);
}

/// Layers repeat an axis of size 1 themselves, but not a part of one that a frame has merged.
Value as_operand(const Node& node, const Value& value, const Dims& coarse, const Grid& grid) {
  const Value operand = grid.refined(aligned(value, coarse));
  const Dims dims = grid.refined(coarse);
  Dims wanted = operand.dims;
  for (const Axes& axes : grid.frame) {
    if (shape_in(operand.dims, {axes}).channels == 1) continue;
    for (const int axis : axes) wanted[axis] = dims[axis];
  }
  return node.builder.expanded(operand, wanted);
}

Value folded(const Node& node, const Value& left, const Value& right, const Binary& function) {
  const Dims dims = broadcast(left.dims, right.dims);
  const Value lefts = node.builder.expanded(left, dims);
  const Value rights = node.builder.expanded(right, dims);
  return node.computed(dims, left.is_integral(),
                       [&](int at) { return function(lefts.at(at), rights.at(at)); });
}

bool are_alike(const Value& one, const Value& other) {
  return !one.constant && !other.constant && one.stored == other.stored && one.view == other.view &&
         one.dims == other.dims;
}

bool holds_throughout(const Node& node, const Value& constant, bool (*holds)(float)) {
  return *remembered(node.builder.budget().memo, key_of("holds", {&constant}).with(holds), [&] {
    for (int at = 0, count = constant.size(); at < count; ++at) {
      if (!holds(static_cast<float>(constant.at(at)))) return false;
    }
    return true;
  });
}

std::optional<Value> divide_with_constant(const Node& node, const Value& left, const Value& right) {
  if (left.constant) {
    if (left.size() != 1 || left.at(0) != 1) return {};
    return activated(node, aligned(right, broadcast(left.dims, right.dims)),
                     {Activation::Kind::reciprocal});
  }
  if (!holds_throughout(node, right,
                        [](float x) { return std::isnormal(x) && std::isnormal(1 / x); }))
    return {};
  Value result = scaled(node, left, right, real_constant(-0.0));
  node.builder.divide_last();
  return result;
}

/// With one constant operand, most arithmetic is a scale, a clamp or an activation.
std::optional<Value> combine_with_constant(const Node& node, Kind kind, const Value& left,
                                           const Value& right) {
  const Value& variable = left.constant ? right : left;
  const Value& constant = left.constant ? left : right;
  const bool shifts = kind == Kind::add || kind == Kind::subtract;
  if (!holds_throughout(
          node, constant, shifts ? +[](float x) { return !std::isnan(x); } : +[](float x) {
            return std::isfinite(x);
          }))
    return {};
  // Only -0 leaves the sign of a zero as it is, and booleans and quantised values have none.
  const Value zero = real_constant(variable.is_integral() ? 0.0 : -0.0);
  const Value one = real_constant(1);
  if (kind == Kind::add) return scaled(node, variable, one, constant);
  if (kind == Kind::multiply) return scaled(node, variable, constant, zero);
  if (kind == Kind::subtract) {
    return left.constant ? scaled(node, right, real_constant(-1), left)
                         : scaled(node, left, one, negated(node, right));
  }
  if (kind == Kind::divide) return divide_with_constant(node, left, right);
  if (constant.size() != 1) return {};
  const Value value = aligned(variable, broadcast(left.dims, right.dims));
  if (kind == Kind::max) return clamped(node, value, constant.at(0), infinity);
  if (kind == Kind::min) return clamped(node, value, -infinity, constant.at(0));
  if (kind != Kind::raise || left.constant) return {};
  return activated(node, value, {Activation::Kind::power, static_cast<float>(constant.at(0))});
}

/// Before opset 7, `axis` says where the second operand's axes start among the first's.
Value later_operand(const Node& node, int index) {
  const Value& value = node.input(index);
  if (node.opset >= 7 || node.attribute("axis") == nullptr) return value;
  const int rank = node.input(0).rank();
  const int axis = node.integer("axis", 0);
  Dims dims = value.dims;
  if (axis < 0 || axis > rank - value.rank())
    fail("it cannot start {} at axis {}", text_of(dims), axis);
  dims.resize(rank - axis, 1);
  return value.reshaped(dims);
}

Integral::Kind on_integers(Kind kind) {
  using Whole = Integral::Kind;
  static const std::map<Kind, Whole> kinds{{Kind::add, Whole::add},
                                           {Kind::subtract, Whole::subtract},
                                           {Kind::multiply, Whole::multiply},
                                           {Kind::quotient, Whole::quotient},
                                           {Kind::remainder, Whole::remainder},
                                           {Kind::raise, Whole::raise},
                                           {Kind::max, Whole::max},
                                           {Kind::min, Whole::min},
                                           {Kind::equal, Whole::equal},
                                           {Kind::less, Whole::less},
                                           {Kind::less_or_equal, Whole::less_or_equal}};
  return kinds.at(kind);
}

/// Constants are worked out in float64, which holds more than a device's integers do.
Value combine_by_type(const Node& node, Kind kind, const Value& left, const Value& right) {
  const bool are_integers = is_integer_type(type_of(left)) && is_integer_type(type_of(right));
  if (are_integers && !(left.constant && right.constant))
    return combine_integers(node, on_integers(kind), left, right);
  return with_type(combine(node, kind, left, right), type_of(left));
}

template <Kind kind>
Value read_arithmetic(const Node& node) {
  Value result = node.input(0);
  for (int index = 1; index < std::ssize(node.inputs); ++index) {
    result = combine_by_type(node, kind, result, later_operand(node, index));
  }
  return result;
}

template <Kind kind>
Value read_mirrored(const Node& node) {
  return combine_by_type(node, kind, later_operand(node, 1), node.input(0));
}

Value read_division(const Node& node) {
  const bool whole = node.input(0).is_integral() || node.input(1).is_integral();
  return whole ? read_arithmetic<Kind::quotient>(node) : read_arithmetic<Kind::divide>(node);
}

Value read_power(const Node& node) {
  const Value& exponent = node.input(1);
  // A device's pow() may give a little less than a whole power.
  if (node.input(0).is_integral() && exponent.constant && !exponent.is_integral() &&
      holds_throughout(node, exponent, [](float x) { return x == std::floor(x); })) {
    return combine_by_type(
        node, Kind::raise, node.input(0),
        node.computed(exponent.dims, true, [&](int at) { return exponent.at(at); }));
  }
  return read_arithmetic<Kind::raise>(node);
}

template <Integral::Kind kind>
Value read_bitwise(const Node& node) {
  return combine_integers(node, kind, node.input(0), node.input(1));
}

Value read_bitwise_not(const Node& node) {
  return combine_integers(node, Integral::Kind::bits_xor, node.input(0), whole_constant(-1));
}

Value read_mean(const Node& node) {
  return combine(node, Kind::divide, read_arithmetic<Kind::add>(node),
                 real_constant(static_cast<double>(node.inputs.size())));
}

Value opposite(const Node& node, const Value& truth) {
  return combine(node, Kind::subtract, Value::of({}, std::vector{1}), truth);
}

Value read_not(const Node& node) { return opposite(node, node.input(0)); }

Value read_xor(const Node& node) { return opposite(node, read_arithmetic<Kind::equal>(node)); }

Value read_is_nan(const Node& node) {
  return activated(node, node.input(0), {Activation::Kind::is_nan});
}

Value read_batch_normalisation(const Node& node) {
  // Before opset 14, only its outputs of statistics tell.
  const auto outputs =
      std::ranges::count_if(node.record.outputs, [](auto& name) { return !name.empty(); });
  if (node.integer("training_mode", 0) != 0 || outputs > 1)
    fail("it is in training mode; export after eval()");
  const Value& value = node.variable(0);
  if (value.rank() < 2) fail("its input has no channels");
  const int channels = value.dims[1];
  const auto term = [&](int input, int channel) {
    if (node.constant(input).size() != channels) {
      fail("its input {} has {} values for {} channels", input + 1, node.input(input).size(),
           channels);
    }
    return node.input(input).at(channel);
  };
  const double epsilon = node.real("epsilon", 1e-5);
  const auto factor = [&](int at) { return term(1, at) / std::sqrt(term(4, at) + epsilon); };
  const auto shift = [&](int at) { return term(2, at) - term(3, at) * factor(at); };
  Dims dims(value.rank() - 1, 1);
  dims[0] = channels;
  return scaled(node, value, node.computed(node.key("factors"), dims, false, factor),
                node.computed(node.key("shifts"), dims, false, shift));
}

/// Whether the condition is IsNaN of just these values.
bool finds_nan_in(const Builder& builder, Value condition, const Value& values) {
  const Layer* test = builder.made_by(condition, Activation::Kind::is_nan);
  if (test == nullptr) return false;
  condition.stored = test->inputs.front();
  return are_alike(condition, values);
}

Value read_where(const Node& node) {
  Builder& builder = node.builder;
  const Value& condition = node.input(0);
  const Value& chosen = node.input(1);
  const Value& other = node.input(2);
  const Dims dims = broadcast(condition.dims, broadcast(chosen.dims, other.dims));
  if (condition.constant && dims == other.dims && condition.holds_only(0)) return other;
  if (condition.constant && dims == chosen.dims && condition.holds_only(1)) return chosen;
  if (condition.constant && chosen.constant && other.constant) {
    const std::array whole{builder.expanded(condition, dims), builder.expanded(chosen, dims),
                           builder.expanded(other, dims)};
    return node.computed(dims, other.is_integral(),
                         [&](int at) { return whole[whole[0].at(at) != 0 ? 1 : 2].at(at); });
  }
  // PyTorch guards attention's weights so.
  if (chosen.constant && dims == other.dims && finds_nan_in(builder, condition, other) &&
      std::isfinite(chosen.at(0)) && chosen.holds_only(chosen.at(0)))
    return activated(node, other,
                     {Activation::Kind::replace_nan, static_cast<float>(chosen.at(0))});
  return selected(node, condition, chosen, other);
}

Value read_modulo(const Node& node) {
  const Value& left = node.input(0);
  const Value& right = node.input(1);
  if (node.integer("fmod", 0) != 0) return read_arithmetic<Kind::remainder>(node);
  if (left.is_integral()) return combine_integers(node, Integral::Kind::modulo, left, right);
  const Value rest = combine(node, Kind::remainder, left, right);
  const Value sign = activated(node, right, {Activation::Kind::sign});
  const Value along = combine(node, Kind::multiply, rest, sign);
  const Value kept =
      combine(node, Kind::multiply, activated(node, rest, {Activation::Kind::abs}), sign);
  return applied(node, "Where",
                 {applied(node, "Less", {along, real_constant(0)}),
                  combine(node, Kind::add, rest, right), kept});
}

}  // namespace

// It lies where the largest of the operands that come from the image does.
Value combine_in_layer(const Node& node, const Operation& operation,
                       const std::vector<Value>& operands) {
  Builder& builder = node.builder;
  const Value& largest = *std::ranges::max_element(
      operands, {}, [](const Value& value) { return value.constant ? 0 : value.size(); });
  Dims dims;
  for (const Value& value : operands) dims = broadcast(dims, value.dims);
  const Grid grid = builder.grid_for(aligned(largest, dims), dims);
  std::vector<ValueId> inputs;
  inputs.reserve(operands.size());
  for (const Value& value : operands) {
    const bool repeats = !inputs.empty() && are_alike(value, operands.front());
    inputs.push_back(repeats ? inputs.front()
                             : builder.place(as_operand(node, value, dims, grid), grid.frame));
  }
  const ValueId output = builder.emit(operation, std::move(inputs));
  return Builder::lift(output, grid.refined(dims), grid.frame).reshaped(dims);
}

Value combine(const Node& node, Kind kind, const Value& left, const Value& right) {
  if (left.constant && right.constant) {
    return node.builder.budget().once(key_of("combined", {&left, &right}).with(kind), [&] {
      return folded(node, left, right, [=](double a, double b) { return evaluate({kind}, a, b); });
    });
  }
  if (left.constant || right.constant) {
    if (std::optional<Value> simple = combine_with_constant(node, kind, left, right))
      return *simple;
  }
  return combine_in_layer(node, Arithmetic{kind}, {left, right});
}

Value scaled(const Node& node, const Value& value, const Value& weights, const Value& bias,
             Range clamp) {
  Builder& builder = node.builder;
  const Dims shared = broadcast(weights.dims, bias.dims);
  const Dims dims = broadcast(value.dims, shared);
  if (count_of(shared) == 1) {
    const Scale uniform{
        {}, builder.budget().parameters(weights), builder.budget().parameters(bias)};
    return builder.map(value, uniform, clamp).reshaped(dims);
  }
  const Grid grid = builder.grid_for(aligned(value, dims), dims);
  const Frame& frame = grid.frame;
  const auto arranged = [&](const Value& constant) {
    return builder.arranged(as_operand(node, builder.expanded(constant, shared), dims, grid),
                            frame);
  };
  const Value factors = arranged(weights);
  const Scale scale{{factors.dims[0], factors.dims[1], factors.dims[2]},
                    builder.budget().parameters(factors),
                    builder.budget().parameters(arranged(bias))};
  const ValueId input = builder.place(as_operand(node, value, dims, grid), frame);
  return Builder::lift(builder.emit(scale, {input}, clamp), grid.refined(dims), frame)
      .reshaped(dims);
}

Operators elementwise_operators() {
  return {
      {"Add", {one_output(read_arithmetic<Kind::add>), through_broadcast, Typing::computes}},
      {"And", {one_output(read_arithmetic<Kind::multiply>), through_broadcast}},
      {"BatchNormalization", {folding(one_output(read_batch_normalisation)), on_first_axis}},
      {"BitwiseAnd", {one_output(read_bitwise<Integral::Kind::bits_and>), through_broadcast}},
      {"BitwiseNot", {one_output(read_bitwise_not), through_broadcast, Typing::computes}},
      {"BitwiseOr", {one_output(read_bitwise<Integral::Kind::bits_or>), through_broadcast}},
      {"BitwiseXor", {one_output(read_bitwise<Integral::Kind::bits_xor>), through_broadcast}},
      {"Div", {one_output(read_division), through_broadcast, Typing::computes, vary_fallible}},
      {"Equal", {one_output(read_arithmetic<Kind::equal>), through_broadcast, Typing::compares}},
      {"Greater", {one_output(read_mirrored<Kind::less>), through_broadcast, Typing::compares}},
      {"GreaterOrEqual",
       {one_output(read_mirrored<Kind::less_or_equal>), through_broadcast, Typing::compares}},
      {"IsNaN", {one_output(read_is_nan), through_broadcast, Typing::compares}},
      {"Less", {one_output(read_arithmetic<Kind::less>), through_broadcast, Typing::compares}},
      {"LessOrEqual",
       {one_output(read_arithmetic<Kind::less_or_equal>), through_broadcast, Typing::compares}},
      {"Max", {one_output(read_arithmetic<Kind::max>), through_broadcast, Typing::chooses}},
      {"Mean", {one_output(read_mean), through_broadcast}},
      {"Min", {one_output(read_arithmetic<Kind::min>), through_broadcast, Typing::chooses}},
      {"Mod", {one_output(read_modulo), through_broadcast, Typing::computes, vary_fallible}},
      {"Mul", {one_output(read_arithmetic<Kind::multiply>), through_broadcast, Typing::computes}},
      {"Not", {one_output(read_not), through_broadcast}},
      {"Or", {one_output(read_arithmetic<Kind::max>), through_broadcast}},
      {"Pow", {one_output(read_power), through_broadcast, Typing::computes}},
      {"Sub", {one_output(read_arithmetic<Kind::subtract>), through_broadcast, Typing::computes}},
      {"Sum", {one_output(read_arithmetic<Kind::add>), through_broadcast, Typing::computes}},
      {"Where", {one_output(read_where), through_broadcast, Typing::chooses}},
      {"Xor", {one_output(read_xor), through_broadcast}},
  };
}

}  // namespace cnn::importer
