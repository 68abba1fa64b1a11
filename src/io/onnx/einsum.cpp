#include "io/onnx/einsum.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/fail.hpp"
#include "io/file/text.hpp"

namespace cnn::importer {
namespace {

constexpr std::string_view ellipsis = "...";

Subscripts subscripts_of(std::string_view term, int ellipsis_axes) {
  Subscripts subscripts;
  while (!term.empty()) {
    const bool is_ellipsis = term.starts_with(ellipsis);
    const int letter = static_cast<unsigned char>(term.front());
    if (is_ellipsis) {
      for (int axis = -ellipsis_axes; axis < 0; ++axis) subscripts.push_back(axis);
    } else if (std::isalpha(letter) != 0) {
      subscripts.push_back(letter);
    } else {
      fail("its equation cannot be read at {}", excerpt(term));
    }
    term.remove_prefix(is_ellipsis ? ellipsis.size() : 1);
  }
  if (std::set(subscripts.begin(), subscripts.end()).size() < subscripts.size())
    fail("its equation repeats a subscript within a term, which is not supported");
  return subscripts;
}

Subscripts joined(std::initializer_list<Subscripts> parts) {
  Subscripts whole;
  for (const Subscripts& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

struct Operand {
  Value value;
  Subscripts subscripts;

  [[nodiscard]] Value in_order(Builder& builder, const Subscripts& wanted) const {
    if (wanted.size() != subscripts.size())
      fail("its equation sums an axis of one operand alone, which is not supported");
    Axes order;
    for (const int subscript : wanted) order.push_back(axis_of(subscripts, subscript).value());
    return builder.transposed(value, order);
  }

  [[nodiscard]] Dims sizes(const Subscripts& some) const {
    Dims dims;
    for (const int subscript : some)
      dims.push_back(value.dims[axis_of(subscripts, subscript).value()]);
    return dims;
  }
};

Operand product_of(const Node& node, const Operand& left, const Operand& right,
                   const Subscripts& result) {
  Subscripts stack;
  Subscripts rows;
  Subscripts columns;
  for (const int subscript : result) {
    if (axis_of(left.subscripts, subscript)) {
      (axis_of(right.subscripts, subscript) ? stack : rows).push_back(subscript);
    } else {
      columns.push_back(subscript);
    }
  }
  Subscripts summed = left.subscripts;
  std::erase_if(summed, [&](int subscript) {
    return axis_of(result, subscript) || !axis_of(right.subscripts, subscript);
  });
  if (left.sizes(summed) != right.sizes(summed))
    fail("it cannot multiply {} by {}", text_of(left.value.dims), text_of(right.value.dims));

  const Dims depth{count_of(left.sizes(summed))};
  // Weights leave the rows' axes as they are, so that tokens stay a map.
  const bool has_weights = right.value.constant && stack.empty();
  const Dims row_sizes = has_weights ? left.sizes(rows) : Dims{count_of(left.sizes(rows))};
  const Node apart{
      node.record,
      {left.in_order(node.builder, joined({stack, rows, summed}))
           .reshaped(joined({left.sizes(stack), row_sizes, depth})),
       right.in_order(node.builder, joined({stack, summed, columns}))
           .reshaped(joined({right.sizes(stack), depth, {count_of(right.sizes(columns))}}))},
      node.builder,
      node.opset};
  const Dims dims = joined(
      {broadcast(left.sizes(stack), right.sizes(stack)), left.sizes(rows), right.sizes(columns)});
  return {read_matrix_product(apart).reshaped(dims), joined({stack, rows, columns})};
}

}  // namespace

Equation::Equation(const Node& node) {
  std::string text = node.text("equation", "");
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  std::map<int, int> uses;
  for (std::size_t start = 0, last = std::min(arrow, text.size()); start <= last;) {
    const std::size_t end = std::min(text.find(',', start), last);
    const std::string term = text.substr(start, end - start);
    const Value& value = node.input(static_cast<int>(operands.size()));
    const auto letters = static_cast<int>(subscripts_of(term, 0).size());
    operands.push_back(subscripts_of(term, value.rank() - letters));
    if (operands.back().size() != value.dims.size())
      fail("its term {} does not suit {}", excerpt(term), text_of(value.dims));
    for (const int subscript : operands.back()) ++uses[subscript];
    start = end + 1;
  }
  if (operands.size() != node.inputs.size()) fail("its equation has too few terms");

  if (arrow == std::string::npos) {
    for (const auto& [subscript, count] : uses) {
      if (subscript < 0 || count == 1) result.push_back(subscript);
    }
    return;
  }
  result = subscripts_of(text.substr(arrow + 2), uses.empty() ? 0 : -uses.begin()->first);
  if (!std::ranges::all_of(result, [&](int subscript) { return uses.contains(subscript); }))
    fail("its result has a subscript that no operand has");
}

std::optional<int> axis_of(const Subscripts& subscripts, int subscript) {
  const auto found = std::ranges::find(subscripts, subscript);
  if (found == subscripts.end()) return {};
  return static_cast<int>(found - subscripts.begin());
}

Value read_einsum(const Node& node) {
  const Equation equation(node);
  if (equation.operands.size() > 2) fail("it has more than two operands, which is not supported");
  Operand made{node.input(0), equation.operands.front()};
  if (node.has(1)) {
    Operand other{node.input(1), equation.operands.back()};
    if (made.value.constant) std::swap(made, other);
    made = product_of(node, made, other, equation.result);
  }
  return made.in_order(node.builder, equation.result);
}

}  // namespace cnn::importer
