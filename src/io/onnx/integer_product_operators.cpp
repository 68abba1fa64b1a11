// Dynamic quantisation: steps that follow the data, and the products of the integers that they
// give. Those are made by the float kernels, in sums that are small enough to be exact.

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

constexpr double largest_byte = 255;
constexpr double largest_exact_sum = 0x1p24;
constexpr int nibble = 16;

std::vector<Value> read_dynamic_quantise(const Node& node) {
  using enum Arithmetic::Kind;
  constexpr double no_bound = std::numeric_limits<double>::infinity();
  const Value& value = node.input(0);
  const auto over_all = [&](const char* type) {
    return applied(node, type, {value}, {{"keepdims", whole_constant(0)}});
  };
  const Value low = clamped(node, over_all("ReduceMin"), -no_bound, 0);
  const Value span =
      combine(node, subtract, clamped(node, over_all("ReduceMax"), 0, no_bound), low);
  const Value step = applied(node, "Where",
                             {applied(node, "Equal", {span, real_constant(0)}), real_constant(1),
                              combine(node, divide, span, real_constant(largest_byte))});
  const auto steps_in = [&](const Value& reals) {
    return activated(node, combine(node, divide, reals, step), {Activation::Kind::round});
  };
  const Value zero = clamped(node, steps_in(negated(node, low)), 0, largest_byte);
  const Value bytes = clamped(node, combine(node, add, steps_in(value), zero), 0, largest_byte);
  const auto as_bytes = [&](const Value& reals) {
    return reals.constant
               ? applied(node, "Cast", {reals}, {{"to", whole_constant(onnx_type::uint8)}})
               : with_type(reals, onnx_type::uint8);
  };
  return {as_bytes(bytes), with_type(step, onnx_type::float32), as_bytes(zero)};
}

Value as_reals(const Node& node, const Value& integers) {
  return applied(node, "Cast", {integers}, {{"to", whole_constant(onnx_type::float32)}});
}

/// Operand `index` less its zero point. A list of those runs along `axis`.
Value less_zero_point(const Node& node, int index, int axis) {
  const Value& operand = node.input(index);
  if (type_of(operand) != onnx_type::uint8 && type_of(operand) != onnx_type::int8)
    fail("its input {} is neither uint8 nor int8", index + 1);
  if (!node.has(index + 2)) return as_reals(node, operand);
  Value zero = as_reals(node, node.input(index + 2));
  if (zero.size() == 1) {
    zero = zero.reshaped({});
  } else if (zero.rank() == 1) {
    Dims dims(operand.rank() - checked_index(axis, operand.rank()), 1);
    dims[0] = zero.size();
    zero = zero.reshaped(dims);
  }
  if (zero.constant && zero.holds_only(0)) return as_reals(node, operand);
  return combine(node, Arithmetic::Kind::subtract, as_reals(node, operand), zero);
}

/// The most that the sizes of one output's weights add up to. `weights` has them in runs of
/// `depth`.
double heaviest_output(const Node& node, const Value& weights, int depth) {
  if (!weights.constant || depth * largest_byte * largest_byte <= largest_exact_sum)
    return depth * largest_byte;
  return *remembered(node.builder.budget().memo, key_of("heaviest", {&weights}).with(depth), [&] {
    double heaviest = 0;
    for (int first = 0, count = weights.size(); first < count; first += depth) {
      double total = 0;
      for (int at = first; at < first + depth; ++at) total += std::abs(weights.at(at));
      heaviest = std::max(heaviest, total);
    }
    return heaviest;
  });
}

/// Where a sum could pass what a float holds, the values' two digits are multiplied apart.
Value exact_product(const Node& node, const char* type, const Value& values, const Value& weights,
                    double heaviest) {
  const auto product = [&](const Value& factors) {
    const Value sums = applied(node, type, {with_type(factors, onnx_type::float32), weights},
                               node.record.attributes);
    return applied(node, "Cast", {activated(node, sums, {Activation::Kind::round})},
                   {{"to", whole_constant(onnx_type::int32)}});
  };
  if (heaviest * largest_byte <= largest_exact_sum) return product(values);
  if (heaviest * nibble > largest_exact_sum)
    fail("its sums may pass 2^28, and those are not made exactly");
  using enum Arithmetic::Kind;
  const Value high = activated(node, combine(node, multiply, values, real_constant(1.0 / nibble)),
                               {Activation::Kind::floor});
  const Value low =
      combine(node, subtract, values, combine(node, multiply, high, real_constant(nibble)));
  const Value base = with_type(whole_constant(nibble), onnx_type::int32);
  return applied(node, "Add", {applied(node, "Mul", {product(high), base}), product(low)});
}

Value read_integer_product(const Node& node) {
  const Value values = less_zero_point(node, 0, -2);
  const Value weights = less_zero_point(node, 1, -1);
  if (weights.size() == 0 || weights.rank() == 0) fail("its weights are {}", text_of(weights.dims));
  Axes order = all_axes(weights.rank());
  if (order.size() > 1) std::swap(order.end()[-2], order.back());
  const Value columns = node.builder.transposed(weights, order);
  return exact_product(node, "MatMul", values, weights,
                       heaviest_output(node, columns, columns.dims.back()));
}

Value read_integer_convolution(const Node& node) {
  const Value values = less_zero_point(node, 0, 1);
  const Value weights = less_zero_point(node, 1, 0);
  if (weights.size() == 0 || weights.rank() == 0) fail("its filter is {}", text_of(weights.dims));
  return exact_product(node, "Conv", values, weights,
                       heaviest_output(node, weights, weights.size() / weights.dims[0]));
}

BatchFound through_integer_product(const BatchStep& step) {
  const bool shares_zeros =
      std::all_of(step.inputs.begin() + 2, step.inputs.end(), std::mem_fn(&BatchTrace::is_shared));
  return shares_zeros ? through_product_with(step, 1) : BatchFound();
}

}  // namespace

Operators integer_product_operators() {
  return {
      {"ConvInteger", {one_output(read_integer_convolution), on_first_axis, Typing::own}},
      {"DynamicQuantizeLinear", {read_dynamic_quantise, mixes_images, Typing::own}},
      {"MatMulInteger", {one_output(read_integer_product), through_integer_product, Typing::own}}};
}

}  // namespace cnn::importer
