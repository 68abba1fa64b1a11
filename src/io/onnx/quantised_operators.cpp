// Quantised models, in QDQ and in QLinear form. Values stay real, and each quantisation becomes a
// layer that rounds them. In int8 its steps are the tensor's own, and the layer falls away.

#include <cmath>

#include "core/fail.hpp"
#include "graph/elementwise.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

/// A scale and a zero point, shaped to broadcast with their tensor.
struct Steps {
  Value scale;
  Value zero;

  /// Whether they are the same for all values, and for all images.
  [[nodiscard]] bool are_fixed() const {
    return scale.constant && zero.constant && scale.size() * zero.size() == 1;
  }
};

/// From inputs `index` and `index + 1`. Lists of them run along `axis`.
Steps steps_at(const Node& node, int index, const Value& tensor, int axis) {
  if (node.integer("block_size", 0) != 0) fail("quantisation in blocks is not supported");
  const auto shaped = [&](const Value& terms) {
    if (terms.size() == 1) return terms.reshaped({});
    if (terms.rank() > 1) return terms;
    Dims dims(tensor.rank() - checked_index(axis, tensor.rank()), 1);
    dims[0] = terms.size();
    return terms.reshaped(dims);
  };
  const Value zero = node.has(index + 1) ? node.input(index + 1) : real_constant(0);
  return {shaped(node.input(index)),
          shaped(zero.constant ? zero
                               : applied(node, "Cast", {zero},
                                         {{"to", whole_constant(onnx_type::float32)}}))};
}

float reciprocal_of(const Steps& steps) { return static_cast<float>(1 / steps.scale.at(0)); }

/// The real values that quantised() made `stored` of, if it did and only moves have come since.
std::optional<ValueId> real_values_of(Builder& builder, ValueId stored, const Steps& steps) {
  if (builder.graph().is_input(stored) || !steps.are_fixed()) return {};
  const Layer layer = builder.graph().layer_of(stored);
  if (as_activation(layer, Activation::Kind::round) != nullptr && layer.clamp == Range{}) {
    const ValueId unrounded = layer.inputs.front();
    const Graph& graph = builder.graph();
    if (graph.is_input(unrounded)) return {};
    const Scale* scale = as_uniform_scale(graph.layer_of(unrounded));
    const ValueId real = graph.layer_of(unrounded).inputs.front();
    if (scale == nullptr || graph.is_input(real) ||
        as_activation(graph.layer_of(real), Activation::Kind::quantise) == nullptr)
      return {};
    const bool undoes =
        scale->weights->front() == reciprocal_of(steps) && scale->bias->front() == steps.zero.at(0);
    return undoes ? std::optional(real) : std::nullopt;
  }
  const auto* pooling = std::get_if<Pooling>(&layer.operation);
  const bool picks = (pooling != nullptr && pooling->kind == Pooling::Kind::max) ||
                     std::holds_alternative<Rearrange>(layer.operation);
  if (!picks || layer.clamp != Range{} || steps.scale.at(0) <= 0) return {};
  const std::optional<ValueId> real = real_values_of(builder, layer.inputs.front(), steps);
  return real ? std::optional(builder.emit(layer.operation, {*real})) : std::nullopt;
}

Value dequantised(const Node& node, Value value, const Steps& steps) {
  using enum Arithmetic::Kind;
  if (!value.constant) {
    if (const std::optional<ValueId> real = real_values_of(node.builder, value.stored, steps)) {
      return {value.dims, value.view, *real};
    }
  }
  if (!steps.zero.constant || !steps.zero.holds_only(0))
    value = combine(node, subtract, value, steps.zero);
  return with_type(combine(node, multiply, steps.scale, value), onnx_type::float32);
}

Value quantised(const Node& node, Value value, const Steps& steps, int type) {
  using enum Arithmetic::Kind;
  if (type != onnx_type::uint8 && type != onnx_type::int8)
    fail("only quantisation to uint8 or int8 is supported");
  const double low = type == onnx_type::int8 ? -128 : 0;
  if (!value.constant && steps.are_fixed()) {
    const double step = steps.scale.at(0);
    const double first = low - steps.zero.at(0);
    const Range range{static_cast<float>(first * step), static_cast<float>((first + 255) * step)};
    value = activated(node, value, {Activation::Kind::quantise, static_cast<float>(step)}, range);
    value = scaled(node, value, real_constant(reciprocal_of(steps)), steps.zero);
    value = activated(node, value, {Activation::Kind::round});
  } else {
    value = activated(node, combine(node, divide, value, steps.scale), {Activation::Kind::round});
    value = clamped(node, combine(node, add, value, steps.zero), low, low + 255);
  }
  return with_type(value, type);
}

int type_of_zero(const Node& node, int index, int usual) {
  return node.has(index) ? node.input(index).onnx_type : usual;
}

Value read_quantise(const Node& node) {
  const int named = node.integer("output_dtype", 0);
  return quantised(node, node.input(0), steps_at(node, 1, node.input(0), node.integer("axis", 1)),
                   type_of_zero(node, 2, named != 0 ? named : onnx_type::uint8));
}

Value read_dequantise(const Node& node) {
  return dequantised(node, node.input(0),
                     steps_at(node, 1, node.input(0), node.integer("axis", 1)));
}

/// Which of a QLinear operator's inputs are what. Each operand has its scale and zero point after
/// it.
struct Signature {
  const char* type;
  const char* plain;
  BatchRule batch;
  int operands;   ///< 0 for all that follow the output's scale and zero point.
  int output;     ///< The output's scale.
  int bias = -1;  ///< Its scale is the product of the operands'.
};

constexpr std::array signatures{
    Signature{"QLinearConv", "Conv", on_first_axis, 2, 6, 8},
    Signature{"QLinearMatMul", "MatMul", through_product<3>, 2, 6},
    Signature{"com.microsoft.QGemm", "Gemm", through_gemm, 2, 7, 6},
    Signature{"com.microsoft.QLinearAdd", "Add", through_broadcast, 2, 6},
    Signature{"com.microsoft.QLinearAveragePool", "AveragePool", on_first_axis, 1, 3},
    Signature{"com.microsoft.QLinearConcat", "Concat", through_concat<2, 3>, 0, 0},
    Signature{"com.microsoft.QLinearGlobalAveragePool", "GlobalAveragePool", on_first_axis, 1, 3},
    Signature{"com.microsoft.QLinearLeakyRelu", "LeakyRelu", through_broadcast, 1, 3},
    Signature{"com.microsoft.QLinearMul", "Mul", through_broadcast, 2, 6},
    Signature{"com.microsoft.QLinearSigmoid", "Sigmoid", through_broadcast, 1, 3},
    Signature{"com.microsoft.QLinearSoftmax", "Softmax", before_axis<-1>, 1, 3},
};

Value read_linear(const Node& node, const Signature& signature) {
  if (node.integer("channels_last", 0) != 0) fail("its channels_last form is not supported");
  const bool outputs_first = node.record.type == "QLinearConv" || node.integer("transB", 0) != 0;
  const int first = signature.operands > 0 ? 0 : 2;
  const int end =
      signature.operands > 0 ? 3 * signature.operands : static_cast<int>(node.inputs.size());
  Node inner{node.record, {}, node.builder, node.integer("opset", node.opset)};
  for (int index = first; index < end; index += 3) {
    const int axis_of_weights = outputs_first ? 0 : -1;
    const Value& operand = node.input(index);
    inner.inputs.emplace_back(dequantised(
        node, operand, steps_at(node, index + 1, operand, index == 0 ? -2 : axis_of_weights)));
  }
  if (signature.bias >= 0 && node.has(signature.bias)) {
    using enum Arithmetic::Kind;
    const Value step = combine(
        node, multiply, real_constant(node.scalar(1, 1) * node.real("alpha", 1)), node.constant(4));
    inner.inputs.emplace_back(combine(node, multiply, step, node.constant(signature.bias)));
  }
  Value result = all_operators().at(signature.plain).read(inner).front();
  if (!node.has(signature.output)) return result;
  return quantised(
      node, result, steps_at(node, signature.output, result, -2),
      type_of_zero(node, signature.output + 1, type_of_zero(node, 2, onnx_type::uint8)));
}

}  // namespace

Operators quantised_operators() {
  Operators operators{{"DequantizeLinear", {one_output(read_dequantise), first_alone, Typing::own}},
                      {"QuantizeLinear", {one_output(read_quantise), first_alone, Typing::own}}};
  for (const Signature& signature : signatures) {
    operators[signature.type] = {
        [signature](const Node& node) { return std::vector{read_linear(node, signature)}; },
        signature.batch, Typing::own};
  }
  return operators;
}

}  // namespace cnn::importer
