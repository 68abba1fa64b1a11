// Operators that work along whole axes: matrix products, reductions and softmax.

#include <algorithm>

#include "core/fail.hpp"
#include "io/onnx/node.hpp"

namespace cnn::importer {
namespace {

/// Reorders the weights instead of the values, so that a flatten in any order costs nothing.
ValueId emit_dense(Builder& builder, Value row, const Value& weights) {
  const int outputs = weights.dims[0];
  const int length = weights.dims[1];
  if (std::cmp_not_equal(builder.graph().shape_of(row.stored).size(), length)) {
    row = {row.dims, View::whole(length), builder.place_flat(row)};
  }
  Dense dense{outputs, builder.budget().parameters(weights), share(std::vector<float>(outputs))};
  if (row.view != View::whole(length)) {
    builder.budget().spend(weights.size());
    std::vector<float> reordered(weights.size());
    for (int at = 0; at < weights.size(); at += length) {
      for (int input = 0; input < length; ++input) {
        reordered[at + row.view.index_at(input)] += (*dense.weights)[at + input];
      }
    }
    dense.weights = share(std::move(reordered));
  }
  return builder.emit(dense, {row.stored});
}

Value weights_of(const Node& node, const Value& matrix, bool outputs_first) {
  if (matrix.rank() != 2 || matrix.size() == 0) {
    fail("its weights must be a matrix, not {}", text_of(matrix.dims));
  }
  return outputs_first ? matrix : node.builder.transposed(matrix, {1, 0});
}

Value read_matrix_product(const Node& node) {
  const Value& matrix = node.constant(1);
  const bool is_vector = matrix.rank() == 1;
  const Value weights =
      weights_of(node, is_vector ? matrix.reshaped({matrix.size(), 1}) : matrix, false);
  Value product = multiply_rows(node, node.variable(0), weights);
  if (is_vector) product.dims.pop_back();
  return product;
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
                node.computed(terms.dims, false, [&](int at) { return beta * terms.at(at); }));
}

/// As a pool over whole rows, whole columns or both. `dims` has 1 for each reduced axis.
Value pooled_to(Builder& builder, const Value& value, const Dims& dims, Pooling::Kind kind) {
  if (dims == value.dims) return value;
  Frame frame = builder.frame_for(value, long_axes(value.dims));
  if (shape_in(dims, frame).channels != shape_in(value.dims, frame).channels) {
    frame = builder.frame_with_channels(value, long_axes(dims));
  }
  const Shape from = shape_in(value.dims, frame);
  const Shape to = shape_in(dims, frame);
  const Pooling pooling{kind, {.size = {from.height / to.height, from.width / to.width}}};
  return Builder::lift(builder.emit(pooling, {builder.place(value, frame)}), dims, frame);
}

template <Pooling::Kind kind>
Value read_reduction(const Node& node) {
  const Value& value = node.variable(0);
  Axes axes = node.list("axes", 1).value_or(Axes{});
  if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0) axes = all_axes(value.rank());
  axes = node.axes(axes, value.rank());

  Dims dims = value.dims;
  Dims kept;
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      kept.push_back(dims[axis]);
    } else {
      dims[axis] = 1;
    }
  }
  return pooled_to(node.builder, value, dims, kind)
      .reshaped(node.integer("keepdims", 1) != 0 ? dims : kept);
}

template <Pooling::Kind kind>
Value read_global_pool(const Node& node) {
  const Value& value = node.variable(0);
  Dims dims = value.dims;
  for (int axis = 2; axis < value.rank(); ++axis) dims[axis] = 1;
  return pooled_to(node.builder, value, dims, kind);
}

template <bool logarithm>
Value read_softmax(const Node& node) {
  const Value& value = node.variable(0);
  // Before opset 13 it spans every axis from the named one on.
  const bool spans = node.opset < 13;
  Axes axes{node.axis(node.integer("axis", spans ? 1 : -1), value.rank())};
  while (spans && axes.back() + 1 < value.rank()) axes.push_back(axes.back() + 1);
  Builder& builder = node.builder;
  const Frame frame = builder.frame_with_channels(value, axes);
  return Builder::lift(builder.emit(Softmax{logarithm}, {builder.place(value, frame)}), value.dims,
                       frame);
}

}  // namespace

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
  const Frame frame = builder.frame_with_channels(rows, {last});
  const Convolution pointwise{.outputs = outputs,
                              .weights = builder.budget().parameters(weights),
                              .bias = share(std::vector<float>(outputs))};
  return Builder::lift(builder.emit(pointwise, {builder.place(rows, frame)}), dims, frame);
}

Operators matrix_operators() {
  return {{"Gemm", one_output(read_gemm)},
          {"GlobalAveragePool", one_output(read_global_pool<Pooling::Kind::average>)},
          {"GlobalMaxPool", one_output(read_global_pool<Pooling::Kind::max>)},
          {"LogSoftmax", one_output(read_softmax<true>)},
          {"MatMul", one_output(read_matrix_product)},
          {"ReduceMax", one_output(read_reduction<Pooling::Kind::max>)},
          {"ReduceMean", one_output(read_reduction<Pooling::Kind::average>)},
          {"Softmax", one_output(read_softmax<false>)}};
}

}  // namespace cnn::importer
