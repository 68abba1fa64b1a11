// Operators that reduce whole axes.

#include <algorithm>

#include "graph/limits.hpp"
#include "io/onnx/integers.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

/// A pool along rows alone, or columns alone, gives each window to one work-item.
constexpr int longest_partial_pool = 64;

Dims with_ones(Dims dims, const Axes& axes) {
  for (const int axis : axes) dims[axis] = 1;
  return dims;
}

/// As a pool over whole rows, whole columns or both. `dims` has 1 for each reduced axis.
Value pooled_to(Builder& builder, const Value& value, const Dims& dims, Pooling::Kind kind) {
  Frame frame = builder.frame_for(value, long_axes(value.dims));
  const Shape kept = shape_in(dims, frame);
  if (kept.channels != shape_in(value.dims, frame).channels ||
      (kept.pixels() > 1 && value.size() / count_of(dims) > longest_partial_pool)) {
    frame = builder.frame_with_channels(value, long_axes(dims));
  }
  const Shape from = shape_in(value.dims, frame);
  const Shape to = shape_in(dims, frame);
  const Pooling pooling{kind, {.size = {from.height / to.height, from.width / to.width}}};
  return Builder::lift(builder.emit(pooling, {builder.place(value, frame)}), dims, frame);
}

/// Keeps the axes, with size 1.
template <Reduction::Kind kind>
Value reduced(const Node& node, const Value& value, const Axes& axes) {
  using enum Reduction::Kind;
  Builder& builder = node.builder;
  const Dims dims = with_ones(value.dims, axes);
  constexpr bool can_pool = kind == sum || kind == mean || kind == max;
  // With open sizes the layer stays even for a single value, so that all sizes have the same ones.
  if (can_pool && dims == value.dims && (axes.empty() || !builder.graph().memo)) return value;
  if (!can_pool || builder.grid_for(value, value.dims).has_as_channels(axes)) {
    return builder.along(value, axes, Reduction{kind}, dims);
  }
  Pooling::Kind pool = kind == sum ? Pooling::Kind::sum : Pooling::Kind::average;
  if (kind == max) pool = Pooling::Kind::max;
  if (value.rank() == 0 || std::ranges::max(value.dims) <= limits::side)
    return pooled_to(builder, value, dims, pool);
  // A flattened map is too long for one side, and is pooled by its own rows and columns.
  const Grid grid = builder.grid_for(value, value.dims);
  return pooled_to(builder, grid.refined(value), grid.refined(dims), pool).reshaped(dims);
}

using Reducer = Value (*)(const Node&, const Value&, const Axes&);
constexpr Reducer summed = reduced<Reduction::Kind::sum>;

Value least(const Node& node, const Value& value, const Axes& axes) {
  const auto turned = [&](const Value& operand) {
    return type_of(value) == onnx_type::boolean
               ? applied(node, "Not", {with_type(operand, onnx_type::boolean)})
               : negated(node, operand);
  };
  return turned(reduced<Reduction::Kind::max>(node, turned(value), axes));
}

Value sum_of_sizes(const Node& node, const Value& value, const Axes& axes) {
  return summed(node, activated(node, value, {Activation::Kind::abs}), axes);
}

Value sum_of_squares(const Node& node, const Value& value, const Axes& axes) {
  return summed(node, activated(node, value, {Activation::Kind::power, 2}), axes);
}

Value logarithm_of_sum(const Node& node, const Value& value, const Axes& axes) {
  return activated(node, summed(node, value, axes), {Activation::Kind::log});
}

template <Join join>
Value joined_integers(const Node& node, const Value& value, const Axes& axes) {
  return axes.empty() ? value : scanned(node, value, axes, join, Scan::Span::whole);
}

constexpr Reducer whole_sum = joined_integers<Join::add>;

Value whole_mean(const Node& node, const Value& value, const Axes& axes) {
  const Value sum = whole_sum(node, with_type(value, onnx_type::int64), axes);
  return combine_integers(node, Integral::Kind::quotient, sum,
                          whole_constant(value.size() / sum.size()));
}

Value whole_sum_of_sizes(const Node& node, const Value& value, const Axes& axes) {
  return whole_sum(node, applied(node, "Abs", {value}), axes);
}

Value whole_sum_of_squares(const Node& node, const Value& value, const Axes& axes) {
  return whole_sum(node, combine_integers(node, Integral::Kind::multiply, value, value), axes);
}

Value as_asked(const Node& node, const Value& result, const Axes& axes) {
  if (node.integer("keepdims", 1) != 0) return result;
  Dims kept;
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(result.dims[axis]);
  }
  return result.reshaped(kept);
}

Operator reduction_by(Reducer of_reals, Reducer of_integers = nullptr) {
  return folding([=](const Node& node) {
    const Value& value = node.input(0);
    const Reducer reduce =
        is_integer_type(type_of(value)) && of_integers != nullptr ? of_integers : of_reals;
    Axes axes = node.list("axes", 1).value_or(Axes{});
    if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0) axes = all_axes(value.rank());
    axes = node.axes(axes, value.rank());
    std::ranges::sort(axes);
    return std::vector{as_asked(node, reduce(node, value, axes), axes)};
  });
}

template <Reduction::Kind kind>
Value read_global_pool(const Node& node) {
  Axes axes = all_axes(node.input(0).rank());
  std::erase_if(axes, [](int axis) { return axis < 2; });
  return reduced<kind>(node, node.input(0), axes);
}

/// Floats would not tell large integers apart.
Value place_of_integer(const Node& node, Value value, int axis, bool largest, bool last) {
  const int length = value.dims[axis];
  if (last) value = node.builder.walked(value, axis, length - 1, {{length, -1}});
  const Value first =
      node.builder.along(value, {axis}, TopK{1, largest}, with_ones(value.dims, {axis}));
  return last ? integral(node, Integral::Kind::subtract, {whole_constant(length - 1), first})
              : first;
}

template <bool largest>
Value read_argument(const Node& node) {
  const Value& value = node.input(0);
  const Axes axes{node.axis(node.integer("axis", 0), value.rank())};
  const bool last = node.integer("select_last_index", 0) != 0;
  const Reducer find =
      last ? reduced<Reduction::Kind::last_max> : reduced<Reduction::Kind::first_max>;
  const Value places = value.is_integral()
                           ? place_of_integer(node, value, axes.front(), largest, last)
                           : find(node, largest ? value : negated(node, value), axes);
  return with_type(as_asked(node, places, axes), onnx_type::int64);
}

BatchFound through_reduction(const BatchStep& step) {
  const Node& node = step.single;
  const Axes axes = node.list("axes", 1).value_or(Axes{});
  if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0) return {};
  return without_axes(step, node.axes(axes, rank_of(step.dims_of(0))));
}

BatchFound through_argument(const BatchStep& step) {
  return without_axes(step, {named_axis(step, 0)});
}

}  // namespace

Operators reduction_operators() {
  using enum Reduction::Kind;
  return {
      {"ArgMax",
       {folding(one_output(read_argument<true>)), through_argument, Typing::finds_places,
        vary_with<Neutral::lowest>}},
      {"ArgMin",
       {folding(one_output(read_argument<false>)), through_argument, Typing::finds_places,
        vary_with<Neutral::highest>}},
      {"GlobalAveragePool", {folding(one_output(read_global_pool<mean>)), on_first_axis}},
      {"GlobalMaxPool", {folding(one_output(read_global_pool<max>)), on_first_axis}},
      {"ReduceL1",
       {reduction_by(sum_of_sizes, whole_sum_of_sizes), through_reduction, Typing::computes,
        vary_with<Neutral::zero>}},
      {"ReduceL2",
       {reduction_by(reduced<length>), through_reduction, Typing::computes,
        vary_with<Neutral::zero>}},
      {"ReduceLogSum", {reduction_by(logarithm_of_sum), through_reduction, Typing::computes}},
      {"ReduceLogSumExp",
       {reduction_by(reduced<log_sum_exp>), through_reduction, Typing::computes}},
      {"ReduceMax",
       {reduction_by(reduced<max>, joined_integers<Join::max>), through_reduction, Typing::as_input,
        vary_with<Neutral::lowest>}},
      {"ReduceMean",
       {reduction_by(reduced<mean>, whole_mean), through_reduction, Typing::computes, vary_mean}},
      {"ReduceMin",
       {reduction_by(least, joined_integers<Join::min>), through_reduction, Typing::as_input,
        vary_with<Neutral::highest>}},
      {"ReduceProd",
       {reduction_by(reduced<product>, joined_integers<Join::multiply>), through_reduction,
        Typing::computes, vary_with<Neutral::one>}},
      {"ReduceSum",
       {reduction_by(summed, whole_sum), through_reduction, Typing::computes,
        vary_with<Neutral::zero>}},
      {"ReduceSumSquare",
       {reduction_by(sum_of_squares, whole_sum_of_squares), through_reduction, Typing::computes,
        vary_with<Neutral::zero>}}};
}

}  // namespace cnn::importer
