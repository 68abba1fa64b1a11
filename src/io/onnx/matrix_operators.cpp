// Matrix products.

#include <algorithm>

#include "core/fail.hpp"
#include "io/onnx/einsum.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

/// Reorders the weights instead of the values, so that a flatten in any order costs nothing.
ValueId emit_dense(Builder& builder, Value row, const Value& weights) {
  const int outputs = weights.dims[0];
  const int length = weights.dims[1];
  // A value that the row leaves out would get a weight of 0, and might be infinite.
  View forwards = row.view;
  for (View::Axis& loop : forwards.axes) loop.stride = std::abs(loop.stride);
  forwards.offset = 0;
  if (std::cmp_not_equal(builder.graph().shape_of(row.stored).size(), length) ||
      !forwards.covers(length)) {
    row = {row.dims, View::whole(length), builder.place_flat(row)};
  }
  Dense dense{outputs, builder.budget().parameters(weights), filled(builder.graph(), outputs, 0)};
  if (row.view != View::whole(length)) {
    builder.budget().spend(weights.size());
    Memo::Key key("reordered");
    key.of(dense.weights).with(row.view.axes).with(row.view.offset);
    dense.weights = remembered(builder.graph().memo, key, [&] {
      std::vector<float> reordered(weights.size());
      for (int at = 0; at < weights.size(); at += length) {
        for (int input = 0; input < length; ++input) {
          reordered[at + row.view.index_at(input)] = (*dense.weights)[at + input];
        }
      }
      return reordered;
    });
  }
  return builder.emit(dense, {row.stored});
}

Value weights_of(const Node& node, const Value& matrix, bool outputs_first) {
  if (matrix.rank() != 2 || matrix.size() == 0) {
    fail("its weights must be a matrix, not {}", text_of(matrix.dims));
  }
  return outputs_first ? matrix : node.builder.transposed(matrix, {1, 0});
}

/// NumPy's matmul, for any operands.
Value multiply_stacks(const Node& node, Value left, Value right) {
  if (left.rank() == 0 || right.rank() == 0) fail("it cannot multiply a single number");
  const bool is_row = left.rank() == 1;
  const bool is_column = right.rank() == 1;
  if (is_row) left = left.reshaped({1, left.size()});
  if (is_column) right = right.reshaped({right.size(), 1});
  if (left.dims.back() != right.dims.end()[-2]) {
    fail("it cannot multiply {} by {}", text_of(left.dims), text_of(right.dims));
  }
  Builder& builder = node.builder;
  Dims dims = broadcast({left.dims.begin(), left.dims.end() - 2},
                        {right.dims.begin(), right.dims.end() - 2});
  const int count = count_of(dims);
  for (Value* operand : {&left, &right}) {
    const int rows = operand->dims.end()[-2];
    const int columns = operand->dims.back();
    Dims whole = dims;
    whole.insert(whole.end(), {rows, columns});
    *operand = builder.expanded(*operand, whole).reshaped({count, rows, columns});
  }
  if (!is_row) dims.push_back(left.dims[1]);
  if (!is_column) dims.push_back(right.dims[2]);

  const auto turned = [&](const Value& value) { return builder.transposed(value, {0, 2, 1}); };
  if (const auto result = as_attention(builder, left, right)) return result->reshaped(dims);
  if (const auto result = as_attention(builder, turned(right), turned(left)))
    return turned(*result).reshaped(dims);
  const ValueId product = builder.emit(MatrixProduct{}, {builder.place(left, stacked_matrices),
                                                         builder.place(right, stacked_matrices)});
  return Builder::lift(product, {count, left.dims[1], right.dims[2]}, stacked_matrices)
      .reshaped(dims);
}

Value read_gemm(const Node& node) {
  Value rows = node.variable(0);
  if (node.integer("transA", 0) != 0) {
    if (rows.rank() < 2) fail("it cannot transpose {}", text_of(rows.dims));
    Axes order = all_axes(rows.rank());
    std::swap(order[node.axis(-2, rows.rank())], order.back());
    rows = node.builder.transposed(rows, order);
  }
  const Value product =
      multiply_rows(node, rows, weights_of(node, node.constant(1), node.integer("transB", 0) != 0));
  const Value terms = node.has(2) ? node.constant(2) : real_constant(0);
  const double beta = node.real("beta", 1);
  return scaled(node, product, real_constant(node.real("alpha", 1)),
                node.computed(node.key("terms"), terms.dims, false,
                              [&](int at) { return beta * terms.at(at); }));
}

/// The images must lie along one subscript of the result. Other operands are repeated along it.
BatchFound through_einsum(const BatchStep& step) {
  const Equation equation(step.single);
  BatchFound common;
  for (int index = 0; const auto& [place, constant] : step.inputs) {
    const int own = index++;
    if (constant && !place) return {};
    if (!place) continue;
    const std::optional<int> axis = axis_of(equation.result, equation.operands[own][place->axis]);
    if (!axis || step.dims_of(own)[place->axis] != step.output[*axis]) return {};
    const BatchPlace found{*axis, place->run};
    if (common.value_or(found) != found) return {};
    common = found;
  }
  for (int index = 0; common && index < std::ssize(step.inputs); ++index) {
    const auto axis = axis_of(equation.operands[index], equation.result[common->axis]);
    if (!step.inputs[index].place && axis && step.dims_of(index)[*axis] != 1) return {};
  }
  return common;
}

}  // namespace

Value read_matrix_product(const Node& node) {
  const Value& matrix = node.input(1);
  if (!matrix.constant || matrix.rank() > 2) return multiply_stacks(node, node.input(0), matrix);
  const bool is_vector = matrix.rank() == 1;
  const Value weights =
      weights_of(node, is_vector ? matrix.reshaped({matrix.size(), 1}) : matrix, false);
  Value product = multiply_rows(node, node.variable(0), weights);
  if (is_vector) product.dims.pop_back();
  return product;
}

Value multiply_rows(const Node& node, const Value& rows, const Value& weights) {
  if (rows.rank() < 1 || rows.dims.back() != weights.dims[1]) {
    fail("it cannot multiply {} by weights for {} inputs", text_of(rows.dims), weights.dims[1]);
  }
  Builder& builder = node.builder;
  const int last = node.axis(-1, rows.rank());
  const int outputs = weights.dims[0];
  Dims dims = rows.dims;
  dims.back() = outputs;
  if (rows.size() == rows.dims.back()) {
    return {dims, View::whole(outputs), emit_dense(builder, rows, weights)};
  }
  const Convolution pointwise{.outputs = outputs,
                              .weights = builder.budget().parameters(weights),
                              .bias = filled(builder.graph(), outputs, 0)};
  return builder.along(rows, {last}, pointwise, dims);
}

Operators matrix_operators() {
  return {
      {"Einsum", {folding(one_output(read_einsum)), through_einsum, Typing::computes}},
      {"Gemm", {folding(one_output(read_gemm)), through_gemm, Typing::computes}},
      {"MatMul", {folding(one_output(read_matrix_product)), through_product<1>, Typing::computes}}};
}

}  // namespace cnn::importer
