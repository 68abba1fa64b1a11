// Casts, and the types of all other operators' results.

#include <algorithm>

#include "core/fail.hpp"
#include "io/onnx/integers.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

Value as_constant(const Node& node, const Value& value, bool whole) {
  if (!value.constant || value.is_integral() == whole) return value;
  return node.computed(value.dims, whole, [&](int at) { return value.at(at); });
}

/// A large constant may stay large, as the end of a slice does, but nothing else can come of it.
void require_kept(const Value& operand, const Value& result) {
  if (!is_saturated(result)) require_known(operand);
}

Value cast_to_real(const Node& node, const Value& from, int type) {
  Value value = stored_as_reals(node, as_constant(node, from, false));
  // A model that computes in halves runs in the session's precision, casts and all.
  if (node.in_halves && !value.constant) return value;
  // What leaves a half has been computed here with more digits than it had.
  const int narrow = is_half_type(type) ? type : type_of(from);
  if (!is_half_type(narrow) || (narrow != type && value.constant)) return value;
  using enum Activation::Kind;
  const Activation rounding{narrow == onnx_type::float16 ? to_half : to_bfloat16};
  if (!value.constant && node.builder.made_by(value, rounding.kind) != nullptr) return value;
  return activated(node, value, rounding);
}

Value cast_to_integer(const Node& node, const Value& value, int type) {
  const int from = type_of(value);
  if (from == onnx_type::boolean || (from == onnx_type::uint8 && type != onnx_type::int8))
    return value;
  if (!is_real_type(from)) return wrapped(node, value, type);
  const Value whole =
      value.constant ? as_constant(node, activated(node, value, {Activation::Kind::truncate}), true)
                     : integral(node, Integral::Kind::truncate, {value}, passes_int32(type));
  return wrapped(node, whole, type);
}

Value cast(const Node& node, int type) {
  const Value& value = node.input(0);
  if (type_of(value) == type) return with_type(value, type);
  if (type == onnx_type::boolean)
    return with_type(
        as_constant(node, activated(node, value, {Activation::Kind::is_nonzero}), true), type);
  const Value result = with_type(
      is_real_type(type) ? cast_to_real(node, value, type) : cast_to_integer(node, value, type),
      type);
  require_kept(value, result);
  return result;
}

Value read_cast(const Node& node) { return cast(node, node.integer("to", 0)); }

Value read_cast_like(const Node& node) { return cast(node, type_of(node.input(1))); }

/// An operator that only moves integers keeps them. One that has no way but through real numbers
/// gets them if floats hold them, and its result is made whole again.
std::vector<Value> read_on_integers(const Node& node, const Operator& read) {
  const Graph& graph = node.builder.graph();
  const ValueId before = graph.last();
  std::vector<Value> outputs = read(node);
  const auto is_stored_as_reals = [&](const std::optional<Value>& value) {
    return !value || value->constant || graph.domain_of(value->stored) == Domain::real;
  };
  if (graph.last() == before || outputs.front().constant || !is_stored_as_reals(outputs.front()) ||
      std::ranges::all_of(node.inputs, is_stored_as_reals))
    return outputs;
  Node on_reals = node;
  for (std::optional<Value>& input : on_reals.inputs) {
    if (input) input = stored_as_reals(node, *input, true);
  }
  outputs = read(on_reals);
  outputs.front() = integral(node, Integral::Kind::truncate, {outputs.front()});
  return outputs;
}

/// For the operators that put constants among their results as they are.
void require_known_values(const Node& node, const std::string& name) {
  if (name == "Concat") {
    for (const std::optional<Value>& input : node.inputs) require_known(input.value());
  }
  if (name == "Pad" && static_cast<float>(node.scalar(2, 0)) != node.scalar(2, 0))
    fail("it pads with an integer past 2^24, which is not supported");
}

std::vector<Value> read_integers(const Node& node, const std::string& name, Typing typing,
                                 const Operator& read, int type) {
  const bool is_computed = std::ranges::any_of(
      node.inputs, [](const std::optional<Value>& input) { return input && !input->constant; });
  const Operator* form = integer_form_of(name);
  std::vector<Value> outputs;
  if (is_computed) {
    require_known_values(node, name);
    outputs = form != nullptr ? (*form)(node) : read_on_integers(node, read);
  } else {
    outputs = read(node);
  }
  if (typing != Typing::computes && name != "Neg" && name != "Abs") return outputs;
  for (const std::optional<Value>& input : node.inputs) {
    if (input && !is_computed) require_kept(*input, with_type(outputs.front(), type));
  }
  outputs.front() = wrapped(node, as_constant(node, outputs.front(), true), type);
  return outputs;
}

}  // namespace

Operator typed(const std::string& name, Typing typing, Operator read) {
  if (typing == Typing::own) return read;
  return [=, read = std::move(read)](const Node& node) {
    const int operands = type_of(node.input(name == "Where" ? 1 : 0));
    std::vector<Value> outputs =
        is_integer_type(operands) ? read_integers(node, name, typing, read, operands) : read(node);
    for (Value& output : outputs) {
      const bool holds_places = typing == Typing::finds_places && &output == &outputs.back() &&
                                (outputs.size() > 1 || name.starts_with("Arg"));
      output = typing == Typing::compares
                   ? with_type(as_constant(node, output, true), onnx_type::boolean)
                   : with_type(output, holds_places ? onnx_type::int64 : operands);
    }
    return outputs;
  };
}

Operators cast_operators() {
  return {{"Cast", {one_output(read_cast), through_broadcast, Typing::own, vary_fallible}},
          {"CastLike", {one_output(read_cast_like), first_alone, Typing::own}}};
}

}  // namespace cnn::importer
