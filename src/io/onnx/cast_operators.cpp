// Casts, and what else the types of tensors mean for values that are all held as floats.

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "core/fail.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

constexpr float whole_in_float = 0x1p24F;
constexpr float whole_in_any_precision = 0x1p8F;

struct IntegerType {
  int bits = 64;
  bool is_signed = true;
};

IntegerType integer_type(int type) {
  using namespace onnx_type;
  const std::map<int, IntegerType> types{
      {int8, {8, true}},   {uint8, {8, false}},   {int16, {16, true}}, {uint16, {16, false}},
      {int32, {32, true}}, {uint32, {32, false}}, {int64, {64, true}}, {uint64, {64, false}}};
  if (!types.contains(type)) fail("the ONNX data type number {} is not supported", type);
  return types.at(type);
}

bool stays_below(const Node& node, const Value& value, float size) {
  const Range range = node.builder.bounds_of(value);
  return range.low > -size && range.high < size;
}

[[noreturn]] void refuse_large_integers() {
  fail(
      "its integers may pass 2^24, and those are not held exactly; a Clip before it can bound "
      "them");
}

bool any_constant(const Value& value, const auto& holds) {
  if (!value.constant || !value.is_integral()) return false;
  for (int at = 0, count = value.size(); at < count; ++at) {
    if (holds(value.at(at))) return true;
  }
  return false;
}

/// A constant past an int's range is known only to be large.
bool is_saturated(const Value& value) {
  return any_constant(
      value, [](double number) { return std::abs(number) == std::numeric_limits<int>::max(); });
}

void require_known(const Value& operand, const Value& result) {
  if (type_of(operand) != onnx_type::int32 && is_saturated(operand) && !is_saturated(result))
    fail("it computes with an integer past 2^31, and those are not held exactly");
}

/// Whole numbers as a tensor of `type` holds them: their low bits.
Value wrapped(const Node& node, const Value& value, int type) {
  const auto [bits, is_signed] = integer_type(type);
  const Range range = node.builder.bounds_of(value);
  if (bits > 16 && !is_signed && range.low < 0) refuse_large_integers();
  const float end = std::exp2(static_cast<float>(is_signed ? bits - 1 : bits));
  const bool fits = range.low >= (is_signed ? -end : 0) && range.high < end;
  if (fits || bits == 64 || (bits == 32 && value.constant)) return value;
  using enum Activation::Kind;
  return activated(node, value, {is_signed ? wrap_signed : wrap, static_cast<float>(bits)});
}

Value as_constant(const Node& node, const Value& value, bool integral) {
  if (!value.constant || value.is_integral() == integral) return value;
  return node.computed(value.dims, integral, [&](int at) { return value.at(at); });
}

Value cast_to_real(const Node& node, const Value& from, int type) {
  Value value = as_constant(node, from, false);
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

Value cast(const Node& node, int type) {
  using enum Activation::Kind;
  const Value& value = node.input(0);
  const int from = type_of(value);
  if (from == type) return with_type(value, type);
  if (type == onnx_type::boolean)
    return with_type(as_constant(node, activated(node, value, {is_nonzero}), true), type);
  Value result = value;
  if (is_real_type(type)) {
    result = cast_to_real(node, value, type);
  } else {
    if (is_real_type(from)) result = activated(node, value, {truncate});
    // ONNX leaves open what becomes of a real number that a wide integer cannot hold.
    if (!is_real_type(from) || integer_type(type).bits <= 16) result = wrapped(node, result, type);
    result = as_constant(node, result, true);
  }
  require_known(value, result);
  return with_type(result, type);
}

Value read_cast(const Node& node) { return cast(node, node.integer("to", 0)); }

Value read_cast_like(const Node& node) { return cast(node, type_of(node.input_in_any_order(1))); }

/// The result of arithmetic on integers.
Value as_integers(const Node& node, const std::string& name, Value result) {
  const int type = type_of(result);
  if (result.constant) {
    for (const std::optional<Value>& input : node.inputs) {
      if (input) require_known(*input, result);
    }
    return wrapped(node, result, type);
  }
  const auto is_exact = [&](const std::optional<Value>& value) {
    return !value || stays_below(node, *value, whole_in_float);
  };
  if (!is_exact(result) || !std::ranges::all_of(node.inputs, is_exact)) refuse_large_integers();
  using enum Activation::Kind;
  const std::set<std::string> fractional{"Pow", "ReduceMean", "ReduceL2", "ReduceLogSum",
                                         "ReduceLogSumExp"};
  // Beside making them whole, this keeps them and their operands in fp32: see wide_values().
  if (fractional.contains(name) || !stays_below(node, result, whole_in_any_precision)) {
    const bool is_whole_power = name == "Pow" && node.input(1).is_integral();
    result = activated(node, result, {is_whole_power ? round : truncate});
  }
  return wrapped(node, result, type);
}

/// For an operator that only chooses among its operands, or compares them.
Value chosen_exactly(const Node& node, const Value& result, bool compares) {
  const auto is_rounded = [](double number) { return static_cast<float>(number) != number; };
  const auto has_rounded = [&](const auto& input) {
    return input && any_constant(*input, is_rounded);
  };
  const auto is_large = [&](const std::optional<Value>& value) {
    return value && !value->constant && !stays_below(node, *value, whole_in_float);
  };
  if (std::ranges::any_of(node.inputs, has_rounded) &&
      (compares ? std::ranges::any_of(node.inputs, is_large) : is_large(result)))
    refuse_large_integers();
  const Range range = node.builder.bounds_of(result);
  const auto brings_large = [&](const auto& input) {
    return input && input->constant && !stays_below(node, *input, whole_in_any_precision);
  };
  if (std::max(-range.low, range.high) <= whole_in_any_precision ||
      std::ranges::none_of(node.inputs, brings_large))
    return result;
  return activated(node, result, {Activation::Kind::truncate});
}

}  // namespace

Operator typed(const std::string& name, Typing typing, Operator read) {
  if (typing == Typing::own) return read;
  const bool compares = typing == Typing::compares;
  const bool chooses = typing == Typing::chooses;
  const bool computes = typing == Typing::computes;
  return [=, read = std::move(read)](const Node& node) {
    std::vector<Value> outputs = read(node);
    const int operands = type_of(node.input_in_any_order(name == "Where" ? 1 : 0));
    int type = compares ? onnx_type::boolean : operands;
    if (name.starts_with("Arg")) type = onnx_type::int64;
    const bool are_integers = !is_real_type(operands) && operands != onnx_type::boolean;
    for (Value& output : outputs) {
      if (are_integers && computes) output = as_integers(node, name, with_type(output, type));
      if (are_integers && (chooses || compares) && !output.constant)
        output = chosen_exactly(node, output, compares);
      output = with_type(compares ? as_constant(node, output, true) : output, type);
    }
    return outputs;
  };
}

Operators cast_operators() {
  return {{"Cast", {one_output(read_cast), through_broadcast, Typing::own}},
          {"CastLike", {one_output(read_cast_like), first_alone, Typing::own}}};
}

}  // namespace cnn::importer
