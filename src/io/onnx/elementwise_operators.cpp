// Operators that work value by value. On constants alone they are worked out here.

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "io/onnx/node.hpp"

namespace cnn::importer {
namespace {

using Binary = double (*)(double, double);
using Kind = Arithmetic::Kind;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The result's shape. The batch axis of a value from the image must stay its first.
Dims joint_dims(const Node& node, const Value& left, const Value& right) {
  Dims dims = broadcast(left.dims, right.dims);
  for (const Value* value : {&left, &right}) {
    if (value->constant || node.batch == 1) continue;
    if (value->rank() != std::ssize(dims) || value->dims[0] != dims[0]) {
      fail(across_images);
    }
  }
  return dims;
}

Value aligned(const Value& value, const Dims& dims) {
  Dims own = value.dims;
  own.insert(own.begin(), dims.size() - own.size(), 1);
  return value.reshaped(own);
}

/// Layers repeat an axis of size 1 themselves, but not a part of one that a frame has merged.
Value as_operand(const Node& node, const Value& value, const Dims& dims, const Frame& frame) {
  const Value operand = aligned(value, dims);
  Dims wanted = operand.dims;
  for (const Axes& axes : frame) {
    if (shape_in(operand.dims, {axes}).channels == 1) continue;
    for (const int axis : axes) wanted[axis] = dims[axis];
  }
  return node.builder.expanded(operand, wanted);
}

Value folded(const Node& node, const Value& left, const Value& right, Binary function) {
  const Dims dims = broadcast(left.dims, right.dims);
  const Value lefts = node.builder.expanded(left, dims);
  const Value rights = node.builder.expanded(right, dims);
  return node.computed(dims, left.is_integral(),
                       [&](int at) { return function(lefts.at(at), rights.at(at)); });
}

Value folded(const Node& node, const Value& value, const std::function<double(double)>& function) {
  return node.computed(value.dims, value.is_integral(),
                       [&](int at) { return function(value.at(at)); });
}

Value activated(const Node& node, Activation activation, Range clamp = {}) {
  return node.builder.map(node.variable(0), activation, clamp);
}

Value combine_variables(const Node& node, Kind kind, const Value& left, const Value& right) {
  Builder& builder = node.builder;
  const Dims dims = joint_dims(node, left, right);
  const Value& larger = left.size() < right.size() ? right : left;
  const Frame frame = builder.frame_for(aligned(larger, dims), long_axes(dims));
  const auto operand = [&](const Value& value) {
    return builder.place(as_operand(node, value, dims, frame), frame);
  };
  return Builder::lift(builder.emit(Arithmetic{kind}, {operand(left), operand(right)}), dims,
                       frame);
}

Value combine(const Node& node, Kind kind, const Value& left, const Value& right) {
  constexpr std::array<Binary, 4> functions{
      [](double a, double b) { return a + b; }, [](double a, double b) { return a - b; },
      [](double a, double b) { return a * b; }, [](double a, double b) { return a / b; }};
  if (left.constant && right.constant) {
    return folded(node, left, right, functions.at(static_cast<std::size_t>(kind)));
  }
  if (!left.constant && !right.constant) return combine_variables(node, kind, left, right);

  const Value& variable = left.constant ? right : left;
  const Value& constant = left.constant ? left : right;
  const Value zero = real_constant(0);
  if (kind == Kind::add) return scaled(node, variable, real_constant(1), constant);
  if (kind == Kind::multiply) return scaled(node, variable, constant, zero);
  if (kind == Kind::subtract) {
    return left.constant ? scaled(node, right, real_constant(-1), left)
                         : scaled(node, left, real_constant(1), folded(node, right, std::negate{}));
  }
  if (right.constant) {
    return scaled(node, left, combine(node, kind, real_constant(1), right), zero);
  }
  return scaled(node, node.builder.map(right, Activation{Activation::Kind::reciprocal}), left,
                zero);
}

template <Kind kind>
Value read_arithmetic(const Node& node) {
  Value result = node.input(0);
  for (int index = 1; index < std::ssize(node.inputs); ++index) {
    result = combine(node, kind, result, node.input(index));
  }
  return result;
}

Value clamped(const Node& node, const Value& value, double low, double high) {
  // Where the bounds cross, ONNX lets the upper one win.
  low = std::min(low, high);
  if (value.constant)
    return folded(node, value, [&](double x) { return std::clamp(x, low, high); });
  return node.builder.map(value, Activation{}, {static_cast<float>(low), static_cast<float>(high)});
}

Value read_relu(const Node& node) { return clamped(node, node.input(0), 0, infinity); }

Value read_clip(const Node& node) {
  return clamped(node, node.input(0), node.scalar(1, node.real("min", -infinity)),
                 node.scalar(2, node.real("max", infinity)));
}

/// Max or Min of two constants, or against one number.
template <bool is_max>
Value read_bound(const Node& node) {
  if (node.inputs.size() != 2) fail("only two inputs are supported");
  if (node.input(0).constant && node.input(1).constant) {
    return folded(node, node.input(0), node.input(1),
                  [](double a, double b) { return is_max ? std::max(a, b) : std::min(a, b); });
  }
  const int bound = node.input(1).constant && node.input(1).size() == 1 ? 1 : 0;
  const double number = node.scalar(bound, 0);
  const Value value =
      aligned(node.input(1 - bound), joint_dims(node, node.input(0), node.input(1)));
  return is_max ? clamped(node, value, number, infinity) : clamped(node, value, -infinity, number);
}

Value read_leaky_relu(const Node& node) {
  return activated(node,
                   {Activation::Kind::leaky_relu, static_cast<float>(node.real("alpha", 0.01))});
}

template <Activation::Kind kind>
Value read_activation(const Node& node) {
  return activated(node, {kind});
}

Value read_hard_sigmoid(const Node& node) {
  return scaled(node, node.variable(0), real_constant(node.real("alpha", 0.2)),
                real_constant(node.real("beta", 0.5)), {0, 1});
}

Value read_swish(const Node& node) {
  Value gate = node.variable(0);
  if (const double alpha = node.real("alpha", 1); alpha != 1) {
    gate = combine(node, Kind::multiply, gate, real_constant(alpha));
  }
  gate = node.builder.map(gate, Activation{Activation::Kind::sigmoid});
  return combine(node, Kind::multiply, node.input(0), gate);
}

Value read_negation(const Node& node) {
  return combine(node, Kind::multiply, node.input(0), real_constant(-1));
}

Value read_reciprocal(const Node& node) {
  return combine(node, Kind::divide, real_constant(1), node.input(0));
}

Value read_batch_normalisation(const Node& node) {
  if (node.integer("training_mode", 0) != 0) fail("it is in training mode; export after eval()");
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
  return scaled(node, value, node.computed(dims, false, factor), node.computed(dims, false, shift));
}

/// Between a constant and values from the image, the choice is a scale by 0 or 1.
Value read_where(const Node& node) {
  const int own = node.input(2).constant ? 2 : 1;
  const Value& other = node.input(3 - own);
  Dims dims = broadcast(node.constant(0).dims, node.constant(own).dims);
  if (other.constant) dims = broadcast(dims, other.dims);
  const Value condition = node.builder.expanded(node.input(0), dims);
  const Value constant = node.builder.expanded(node.input(own), dims);
  const auto takes_own = [&](int at) { return (condition.at(at) != 0) == (own == 1); };
  if (other.constant) {
    const Value others = node.builder.expanded(other, dims);
    return node.computed(dims, other.is_integral(),
                         [&](int at) { return (takes_own(at) ? constant : others).at(at); });
  }
  return scaled(
      node, other, node.computed(dims, false, [&](int at) { return takes_own(at) ? 0 : 1; }),
      node.computed(dims, false, [&](int at) { return takes_own(at) ? constant.at(at) : 0; }));
}

Value read_parametric_relu(const Node& node) {
  const Value below = clamped(node, node.variable(0), -infinity, 0);
  return combine(node, Kind::add, read_relu(node),
                 combine(node, Kind::multiply, below, node.constant(1)));
}

Value read_identity(const Node& node) { return node.input(0); }

Value read_dropout(const Node& node) {
  if (node.scalar(2, 0) != 0 && node.scalar(1, 0.5) != 0) {
    fail("it is in training mode; export after eval()");
  }
  return node.input(0);
}

Operator on_constant(double (*function)(double)) {
  return [=](const Node& node) { return std::vector{folded(node, node.constant(0), function)}; };
}

Operator on_constants(Binary function) {
  return [=](const Node& node) {
    return std::vector{folded(node, node.constant(0), node.constant(1), function)};
  };
}

Value read_modulo(const Node& node) {
  const Binary truncated = [](double a, double b) { return std::fmod(a, b); };
  const Binary floored = [](double a, double b) { return a - b * std::floor(a / b); };
  return folded(node, node.constant(0), node.constant(1),
                node.integer("fmod", 0) != 0 ? truncated : floored);
}

}  // namespace

Value scaled(const Node& node, const Value& value, const Value& weights, const Value& bias,
             Range clamp) {
  Builder& builder = node.builder;
  const Dims shared = broadcast(weights.dims, bias.dims);
  const Dims dims = joint_dims(node, value, builder.expanded(weights, shared));
  if (count_of(shared) == 1) {
    const Scale uniform{
        {}, builder.budget().parameters(weights), builder.budget().parameters(bias)};
    return builder.map(value, uniform, clamp).reshaped(dims);
  }
  const Frame frame = builder.frame_for(aligned(value, dims), long_axes(dims));
  const auto arranged = [&](const Value& constant) {
    return builder.arranged(as_operand(node, builder.expanded(constant, shared), dims, frame),
                            frame);
  };
  const Value factors = arranged(weights);
  const Scale scale{{factors.dims[0], factors.dims[1], factors.dims[2]},
                    builder.budget().parameters(factors),
                    builder.budget().parameters(arranged(bias))};
  const ValueId input = builder.place(as_operand(node, value, dims, frame), frame);
  return Builder::lift(builder.emit(scale, {input}, clamp), dims, frame);
}

Operators elementwise_operators() {
  return {
      {"Add", one_output(read_arithmetic<Kind::add>)},
      {"BatchNormalization", one_output(read_batch_normalisation)},
      {"Clip", one_output(read_clip)},
      {"Div", one_output(read_arithmetic<Kind::divide>)},
      {"Dropout", one_output(read_dropout)},
      {"HardSigmoid", one_output(read_hard_sigmoid)},
      {"HardSwish", one_output(read_activation<Activation::Kind::hard_swish>)},
      {"Identity", one_output(read_identity)},
      {"LeakyRelu", one_output(read_leaky_relu)},
      {"Max", one_output(read_bound<true>)},
      {"Min", one_output(read_bound<false>)},
      {"Mul", one_output(read_arithmetic<Kind::multiply>)},
      {"Neg", one_output(read_negation)},
      {"PRelu", one_output(read_parametric_relu)},
      {"Reciprocal", one_output(read_reciprocal)},
      {"Relu", one_output(read_relu)},
      {"Sigmoid", one_output(read_activation<Activation::Kind::sigmoid>)},
      {"Sub", one_output(read_arithmetic<Kind::subtract>)},
      {"Sum", one_output(read_arithmetic<Kind::add>)},
      {"Swish", one_output(read_swish)},
      {"Tanh", one_output(read_activation<Activation::Kind::tanh>)},
      {"Where", one_output(read_where)},

      {"Abs", on_constant([](double a) { return std::abs(a); })},
      {"Ceil", on_constant([](double a) { return std::ceil(a); })},
      {"Equal", on_constants([](double a, double b) { return a == b ? 1.0 : 0.0; })},
      {"Floor", on_constant([](double a) { return std::floor(a); })},
      {"GreaterOrEqual", on_constants([](double a, double b) { return a >= b ? 1.0 : 0.0; })},
      {"Less", on_constants([](double a, double b) { return a < b ? 1.0 : 0.0; })},
      {"Mod", one_output(read_modulo)},
      {"Not", on_constant([](double a) { return a == 0 ? 1.0 : 0.0; })},
      {"Pow", on_constants([](double a, double b) { return std::pow(a, b); })},
      {"Sign", on_constant([](double a) { return a == 0 ? 0 : std::copysign(1.0, a); })},
      {"Sqrt", on_constant([](double a) { return std::sqrt(a); })},
  };
}

}  // namespace cnn::importer
