// Functions of each value. On constants they are worked out here.

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "graph/elementwise.hpp"
#include "io/file/text.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

using Function = Activation::Kind;

constexpr double unbounded = std::numeric_limits<double>::infinity();

Value times(const Node& node, const Value& value, double factor) {
  return factor == 1 ? value
                     : combine(node, Arithmetic::Kind::multiply, value, real_constant(factor));
}

template <Function kind>
Value read_activation(const Node& node) {
  return activated(node, node.input(0), {kind});
}

Activation with_alpha(const Node& node, Function kind, double usual) {
  return {kind, static_cast<float>(node.real("alpha", usual))};
}

Value read_relu(const Node& node) { return clamped(node, node.input(0), 0, unbounded); }

Value read_clip(const Node& node) {
  return clamped(node, node.input(0), node.scalar(1, node.real("min", -unbounded)),
                 node.scalar(2, node.real("max", unbounded)));
}

Value read_leaky_relu(const Node& node) {
  return activated(node, node.input(0), with_alpha(node, Function::leaky_relu, 0.01));
}

Value read_parametric_relu(const Node& node) {
  const Value& value = node.input(0);
  Value slopes = node.input(1);
  if (node.opset < 7 && slopes.rank() == 1 && value.rank() > 2) {  // They were then the channels'.
    Dims dims(value.rank() - 1, 1);
    dims[0] = slopes.size();
    slopes = slopes.reshaped(dims);
  }
  const Value below = clamped(node, value, -unbounded, 0);
  return combine(node, Arithmetic::Kind::add, read_relu(node),
                 combine(node, Arithmetic::Kind::multiply, below, slopes));
}

Value read_elu(const Node& node) {
  return activated(node, node.input(0), with_alpha(node, Function::elu, 1));
}

Value read_selu(const Node& node) {
  return times(node, activated(node, node.input(0), with_alpha(node, Function::elu, 1.67326319)),
               node.real("gamma", 1.05070102));
}

Value read_celu(const Node& node) {
  const double alpha = node.real("alpha", 1);
  if (!(alpha > 0)) fail("its alpha must be positive");
  if (alpha == 1) return activated(node, node.input(0), {Function::elu, 1});
  // Apart, so that positive values stay just as they are.
  const Value below = times(node, clamped(node, node.input(0), -unbounded, 0), 1 / alpha);
  return combine(node, Arithmetic::Kind::add, read_relu(node),
                 activated(node, below, {Function::elu, static_cast<float>(alpha)}));
}

Value read_gelu(const Node& node) {
  const std::string form = node.text("approximate", "none");
  if (form != "none" && form != "tanh")
    fail("the approximation {} is not supported", excerpt(form));
  return activated(node, node.input(0), {form == "tanh" ? Function::gelu_tanh : Function::gelu});
}

Value read_hard_sigmoid(const Node& node) {
  return scaled(node, node.variable(0), real_constant(node.real("alpha", 0.2)),
                real_constant(node.real("beta", 0.5)), {0, 1});
}

Value read_swish(const Node& node) {
  const Value gate = times(node, node.input(0), node.real("alpha", 1));
  return combine(node, Arithmetic::Kind::multiply, node.input(0),
                 activated(node, gate, {Function::sigmoid}));
}

Value read_softsign(const Node& node) {
  const Value divisor =
      combine(node, Arithmetic::Kind::add, read_activation<Function::abs>(node), real_constant(1));
  return combine(node, Arithmetic::Kind::divide, node.input(0), divisor);
}

Value read_negation(const Node& node) { return negated(node, node.input(0)); }

Value read_identity(const Node& node) { return node.input(0); }

Value read_dropout(const Node& node) {
  if (node.scalar(2, 0) != 0 && node.scalar(1, 0.5) != 0) {
    fail("it is in training mode; export after eval()");
  }
  return node.input(0);
}

}  // namespace

Value activated(const Node& node, const Value& value, Activation activation, Range clamp) {
  if (!value.constant) return node.builder.map(value, activation, clamp);
  return node.computed(key_of("activated", {&value}).with(activation, clamp), value.dims,
                       value.is_integral(), [&](int at) {
                         return std::clamp<double>(evaluate(activation, value.at(at)), clamp.low,
                                                   clamp.high);
                       });
}

Value clamped(const Node& node, const Value& value, double low, double high) {
  // Where the bounds cross, ONNX lets the upper one win.
  return activated(node, value, {},
                   {static_cast<float>(std::min(low, high)), static_cast<float>(high)});
}

Value negated(const Node& node, const Value& value) { return times(node, value, -1); }

Operators activation_operators() {
  return {
      {"Abs", {one_output(read_activation<Function::abs>), through_broadcast}},
      {"Ceil", {one_output(read_activation<Function::ceil>), through_broadcast}},
      {"Celu", {one_output(read_celu), through_broadcast}},
      {"Clip", {one_output(read_clip), through_broadcast, Typing::chooses}},
      {"Cos", {one_output(read_activation<Function::cos>), through_broadcast}},
      {"Dropout", {one_output(read_dropout), through_broadcast}},
      {"Elu", {one_output(read_elu), through_broadcast}},
      {"Erf", {one_output(read_activation<Function::erf>), through_broadcast}},
      {"Exp", {one_output(read_activation<Function::exp>), through_broadcast}},
      {"Floor", {one_output(read_activation<Function::floor>), through_broadcast}},
      {"Gelu", {one_output(read_gelu), through_broadcast}},
      {"HardSigmoid", {folding(one_output(read_hard_sigmoid)), through_broadcast}},
      {"HardSwish", {one_output(read_activation<Function::hard_swish>), through_broadcast}},
      {"Identity", {one_output(read_identity), through_broadcast}},
      {"LeakyRelu", {one_output(read_leaky_relu), through_broadcast}},
      {"Log", {one_output(read_activation<Function::log>), through_broadcast}},
      {"Mish", {one_output(read_activation<Function::mish>), through_broadcast}},
      {"Neg", {one_output(read_negation), through_broadcast}},
      {"PRelu", {one_output(read_parametric_relu), through_broadcast, Typing::computes}},
      {"Reciprocal", {one_output(read_activation<Function::reciprocal>), through_broadcast}},
      {"Relu", {one_output(read_relu), through_broadcast}},
      {"Round", {one_output(read_activation<Function::round>), through_broadcast}},
      {"Selu", {one_output(read_selu), through_broadcast}},
      {"Sigmoid", {one_output(read_activation<Function::sigmoid>), through_broadcast}},
      {"Sign", {one_output(read_activation<Function::sign>), through_broadcast}},
      {"Sin", {one_output(read_activation<Function::sin>), through_broadcast}},
      {"Softplus", {one_output(read_activation<Function::softplus>), through_broadcast}},
      {"Softsign", {one_output(read_softsign), through_broadcast}},
      {"Sqrt", {one_output(read_activation<Function::sqrt>), through_broadcast}},
      {"Swish", {one_output(read_swish), through_broadcast}},
      {"Tanh", {one_output(read_activation<Function::tanh>), through_broadcast}},
  };
}

}  // namespace cnn::importer
