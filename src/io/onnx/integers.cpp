#include "io/onnx/integers.hpp"

#include <algorithm>
#include <limits>

#include "core/fail.hpp"
#include "graph/elementwise.hpp"
#include "io/onnx/einsum.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

using Whole = Integral::Kind;

struct IntegerType {
  int bits = 64;
  bool is_signed = true;
};

IntegerType integer_type(int type) {
  using namespace onnx_type;
  static const std::map<int, IntegerType> types{
      {int8, {8, true}},   {uint8, {8, false}},   {int16, {16, true}}, {uint16, {16, false}},
      {int32, {32, true}}, {uint32, {32, false}}, {int64, {64, true}}, {uint64, {64, false}}};
  if (!types.contains(type)) fail("the ONNX data type number {} is not supported", type);
  return types.at(type);
}

Domain stored_domain(const Node& node, const Value& value) {
  return node.builder.graph().domain_of(value.stored);
}

Value with_number(const Node& node, Whole kind, const Value& value, int number) {
  return combine_integers(node, kind, value, whole_constant(number));
}

Value whole_negation(const Node& node) {
  return with_number(node, Whole::multiply, node.input(0), -1);
}

Value whole_size(const Node& node) {
  const int type = type_of(node.input(0));
  if (!integer_type(type).is_signed) return node.input(0);
  return combine_integers(node, Whole::max, node.input(0), whole_negation(node));
}

Value whole_sign(const Node& node) {
  return with_number(node, Whole::min, with_number(node, Whole::max, node.input(0), -1), 1);
}

Value whole_relu(const Node& node) { return with_number(node, Whole::max, node.input(0), 0); }

Value whole_parametric_relu(const Node& node) {
  const Value below = with_number(node, Whole::min, node.input(0), 0);
  return combine_integers(node, Whole::add, whole_relu(node),
                          combine_integers(node, Whole::multiply, below, node.input(1)));
}

Value whole_clip(const Node& node) {
  Value value = node.input(0);
  if (node.has(1)) value = combine_integers(node, Whole::max, value, node.input(1));
  return node.has(2) ? combine_integers(node, Whole::min, value, node.input(2)) : value;
}

/// Sums the products of operands whose axes have these subscripts over those that `result` lacks.
Value contracted(const Node& node, const std::vector<Subscripts>& operands,
                 const Subscripts& result) {
  Subscripts all = result;
  for (const Subscripts& own : operands)
    std::ranges::copy_if(own, std::back_inserter(all), [&](int one) { return !axis_of(all, one); });
  std::optional<Value> product;
  for (int index = 0; index < std::ssize(operands); ++index) {
    const Value& operand = node.input(index);
    Axes order;
    Dims dims;
    for (const int subscript : all) {
      const std::optional<int> axis = axis_of(operands[index], subscript);
      if (axis) order.push_back(*axis);
      dims.push_back(axis ? operand.dims[*axis] : 1);
    }
    if (std::ssize(order) != operand.rank()) fail("it repeats a subscript, which is not supported");
    const Value factor =
        with_type(node.builder.transposed(operand, order).reshaped(dims), type_of(operand));
    product = product ? combine_integers(node, Whole::multiply, *product, factor) : factor;
  }
  Axes summed = all_axes(static_cast<int>(all.size()));
  summed.erase(summed.begin(), summed.begin() + std::ssize(result));
  const Dims& dims = product.value().dims;
  return scanned(node, product.value(), summed, Join::add, Scan::Span::whole)
      .reshaped({dims.begin(), dims.begin() + std::ssize(result)});
}

Value whole_einsum(const Node& node) {
  const Equation equation(node);
  return contracted(node, equation.operands, equation.result);
}

Value whole_matrix_product(const Node& node) {
  const int left = node.input(0).rank();
  const int right = node.input(1).rank();
  if (std::min(left, right) < 1 ||
      node.input(0).dims.back() != node.input(1).dims[std::max(right - 2, 0)])
    fail("it cannot multiply {} by {}", text_of(node.input(0).dims), text_of(node.input(1).dims));
  const auto stacked = [](int rank, Subscripts matrix) {
    for (int outer = -1; outer >= 2 - rank; --outer) matrix.insert(matrix.begin(), outer);
    return matrix;
  };
  Subscripts result;
  if (left > 1) result.push_back('m');
  if (right > 1) result.push_back('n');
  return contracted(node,
                    {left > 1 ? stacked(left, {'m', 'k'}) : Subscripts{'k'},
                     right > 1 ? stacked(right, {'k', 'n'}) : Subscripts{'k'}},
                    stacked(std::max(left, right), result));
}

}  // namespace

Value counting(const Node& node, int length, int axis, int rank) {
  Dims dims(rank, 1);
  dims[axis] = length;
  return node.computed(Memo::Key("counting").with(dims), dims, true, [](int at) { return at; });
}

Value integral(const Node& node, Whole kind, const std::vector<Value>& operands, bool checked) {
  int type =
      kind >= Whole::equal && kind <= Whole::less_or_equal ? onnx_type::boolean : onnx_type::int64;
  if (kind == Whole::to_real) type = onnx_type::float32;
  const Integral operation{kind, checked};
  if (std::ranges::any_of(operands, [](const Value& value) { return !value.constant; })) {
    return with_type(operands.size() == 1 ? node.builder.map(operands.front(), operation)
                                          : combine_in_layer(node, operation, operands),
                     type);
  }
  Dims dims;
  for (const Value& operand : operands) dims = broadcast(dims, operand.dims);
  std::vector<Value> whole = operands;
  for (Value& operand : whole) operand = node.builder.expanded(operand, dims);
  const auto value_at = [&](int at) {
    if (kind == Whole::select) return whole[whole[0].at(at) != 0 ? 1 : 2].at(at);
    return evaluate(operation, whole.front().at(at), whole.back().at(at));
  };
  return with_type(node.computed(dims, !is_real_type(type), value_at), type);
}

Value combine_integers(const Node& node, Whole kind, const Value& left, const Value& right) {
  const int type = type_of(left);
  // An int64's limit, as a bound that is no bound.
  const auto never_wins = [&](const Value& value, const Value& other) {
    const double limit = std::numeric_limits<int>::max();
    return (kind == Whole::min || kind == Whole::max) && is_saturated(value) &&
           value.holds_only(kind == Whole::min ? limit : -limit) &&
           broadcast(value.dims, other.dims) == other.dims;
  };
  if (never_wins(left, right)) return with_type(right, type);
  if (never_wins(right, left)) return left;
  require_known(left);
  require_known(right);
  const Value result = integral(node, kind, {left, right}, passes_int32(type));
  return type_of(result) == onnx_type::boolean ? result : with_type(result, type);
}

Value selected(const Node& node, const Value& condition, const Value& chosen, const Value& other) {
  const int type = type_of(chosen);
  if (!is_integer_type(type))
    return with_type(combine_in_layer(node, Select{}, {condition, chosen, other}), type);
  require_known(chosen);
  require_known(other);
  return with_type(integral(node, Whole::select, {condition, chosen, other}), type);
}

Value scanned(const Node& node, const Value& value, const Axes& axes, Join join, Scan::Span span) {
  const int type = type_of(value);
  Dims dims = value.dims;
  for (const int axis : axes) dims[axis] = span == Scan::Span::whole ? 1 : dims[axis];
  const bool counts = !value.constant && stored_domain(node, value) == Domain::boolean;
  const Value operand = is_real_type(type) || counts ? value : stored_as_integers(node, value);
  const bool checked = !is_integer_type(type) || passes_int32(type);
  const Value result = node.builder.along(operand, axes, Scan{join, span, checked}, dims);
  return with_type(is_real_type(type) ? stored_as_reals(node, result) : result, type);
}

Value stored_as_integers(const Node& node, const Value& value) {
  if (value.constant || stored_domain(node, value) == Domain::integer) return value;
  return with_type(integral(node, Whole::max, {value, value}), type_of(value));
}

Value stored_as_reals(const Node& node, const Value& value, bool checked) {
  if (value.constant || stored_domain(node, value) != Domain::integer) return value;
  return integral(node, Whole::to_real, {value}, checked);
}

bool passes_int32(int type) {
  return type == onnx_type::int64 || type == onnx_type::uint32 || type == onnx_type::uint64;
}

Value wrapped(const Node& node, const Value& value, int type) {
  const auto [bits, is_signed] = integer_type(type);
  const auto with = [&](Whole kind, const Value& left, int right) {
    return integral(node, kind, {left, whole_constant(right)}, bits > 16);
  };
  if (bits > 16 && is_signed) return value;
  if (bits > 16) {
    // A negative number stands for a large one, and only for such does the first sum overflow.
    constexpr int least = std::numeric_limits<int>::min();
    return with(Whole::subtract, with(Whole::add, value, least), least);
  }
  const int half = 1 << (bits - 1);
  if (!is_signed) return with(Whole::bits_and, value, 2 * half - 1);
  return with(Whole::subtract, with(Whole::bits_and, with(Whole::add, value, half), 2 * half - 1),
              half);
}

bool is_saturated(const Value& value) {
  if (!value.constant || !value.is_integral() || type_of(value) == onnx_type::int32) return false;
  for (int at = 0, count = value.size(); at < count; ++at) {
    if (std::abs(value.at(at)) == std::numeric_limits<int>::max()) return true;
  }
  return false;
}

void require_known(const Value& value) {
  if (is_saturated(value))
    fail("it computes with an integer past 2^31, and integers are held in int32");
}

const Operator* integer_form_of(std::string_view name) {
  static const std::map<std::string_view, Operator> forms{
      {"Abs", one_output(whole_size)},      {"Clip", one_output(whole_clip)},
      {"Einsum", one_output(whole_einsum)}, {"MatMul", one_output(whole_matrix_product)},
      {"Neg", one_output(whole_negation)},  {"PRelu", one_output(whole_parametric_relu)},
      {"Relu", one_output(whole_relu)},     {"Sign", one_output(whole_sign)}};
  const auto found = forms.find(name);
  return found == forms.end() ? nullptr : &found->second;
}

}  // namespace cnn::importer
