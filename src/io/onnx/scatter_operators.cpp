// Operators that put values at places that indices give.

#include <cmath>

#include "core/fail.hpp"
#include "io/onnx/indexing.hpp"
#include "io/onnx/integers.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

using Scattering = std::function<Value(const Value& data, const Value& updates, Join join)>;

/// A mean is a sum over a count, which a scatter of ones gives. For integers it is rounded down.
Value reduced_as_asked(const Node& node, const Scattering& scatter) {
  const Value& data = node.input(0);
  const Value& updates = node.input(2);
  if (node.text("reduction", "none") != "mean") return scatter(data, updates, join_of(node));
  const int type = data.is_integral() ? onnx_type::int64 : type_of(data);
  const auto ones_like = [&](const Value& value) {
    return with_type(node.builder.expanded(
                         data.is_integral() ? whole_constant(1) : real_constant(1), value.dims),
                     type);
  };
  Value sums = scatter(with_type(data, type), updates, Join::add);
  const Value counts = scatter(ones_like(data), ones_like(updates), Join::add);
  if (data.is_integral()) sums = applied(node, "Sub", {sums, applied(node, "Mod", {sums, counts})});
  return with_type(applied(node, "Div", {sums, counts}), type_of(data));
}

Value read_scatter_elements(const Node& node) {
  const int axis = node.axis(node.integer("axis", 0), node.input(0).rank());
  return reduced_as_asked(node, [&](const Value& data, const Value& updates, Join join) {
    return scattered_elements(node, data, axis, node.input(1), updates, {join});
  });
}

/// Whether each image has the same constant tuples, but for its own number first. PyTorch spells an
/// assignment to a slice so.
bool name_own_images(const Value& tuples, int images) {
  if (!tuples.constant || tuples.rank() < 2 || tuples.dims.front() != images) return false;
  const int each = tuples.size() / images;
  for (int at = 0; at < each * images; ++at) {
    const int image = at / each;
    if (tuples.at(at) != (at % tuples.dims.back() == 0 ? image : tuples.at(at % each)))
      return false;
  }
  return true;
}

Value read_scatter_nd(const Node& node) {
  return reduced_as_asked(node, [&](const Value& data, const Value& updates, Join join) {
    return scattered_slices(node, data, node.input(1), updates, {join});
  });
}

Value read_max_unpool(const Node& node) {
  const Value& values = node.input(0);
  const std::vector<int> kernel = node.required_list("kernel_shape", -1);
  const std::size_t axes = kernel.size();
  const std::vector<int> strides = node.list("strides").value_or(std::vector(axes, 1));
  const std::vector<int> pads = node.list("pads").value_or(std::vector(2 * axes, 0));
  if (values.dims.size() != axes + 2 || strides.size() != axes || pads.size() != 2 * axes)
    fail("its window does not suit {}", text_of(values.dims));
  Dims dims = values.dims;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    dims[axis + 2] = saturated((dims[axis + 2] - 1.0) * strides[axis] + kernel[axis] - pads[axis] -
                               pads[axis + axes]);
  }
  dims = node.list("output_shape", 2).value_or(dims);
  const Value zeros = node.builder.expanded(real_constant(0), {count_of(dims)});
  const Value indices = with_type(node.input(1).reshaped({values.size()}), type_of(node.input(1)));
  return scattered_elements(node, zeros, 0, indices, values.reshaped({values.size()}), {})
      .reshaped(dims);
}

int one_hot_axis(const Node& node) {
  return node.axis(node.integer("axis", -1), node.input(0).rank() + 1);
}

Value read_one_hot(const Node& node) {
  using enum Integral::Kind;
  const int depth = saturated(node.scalar(1, 0));
  const Value& values = node.input(2);
  if (depth < 1 || values.size() != 2) fail("it needs a positive depth, and two values");
  const int axis = one_hot_axis(node);
  Value indices = node.input(0);
  if (!indices.is_integral()) indices = integral(node, truncate, {indices}, false);
  Dims dims = indices.dims;
  dims.insert(dims.begin() + axis, 1);
  const Value places = integral(node, place, {indices, whole_constant(depth)}).reshaped(dims);
  const Value is_hot = integral(node, equal, {places, counting(node, depth, axis, rank_of(dims))});
  const auto value = [&](int number) {
    return with_type(node.builder.walked(values.reshaped({2}), 0, number, {}), type_of(values));
  };
  return selected(node, is_hot, value(1), value(0));
}

BatchFound through_scatter_elements(const BatchStep& step) {
  const BatchFound place = common_place(step, {0, 1, 2});
  const bool fits = place && step.dims_of(0)[place->axis] == step.dims_of(1)[place->axis];
  return fits && place->axis != named_axis(step, 0) ? place : BatchFound();
}

BatchFound through_scatter_nd(const BatchStep& step) {
  const BatchFound place = step.inputs[0].place;
  const BatchFound updates = step.inputs[2].place;
  if (!place || !updates) return {};
  const int moved = rank_of(step.dims_of(2)) - rank_of(step.output);
  if (step.inputs[1].is_shared() && place->axis >= step.dims_of(1).back())
    return *updates == BatchPlace{place->axis + moved, place->run} ? place : BatchFound();
  const bool has_own = place == BatchPlace{} && updates == place && step.output.front() == 1 &&
                       name_own_images(step.trial.input(1), trial_batch);
  return has_own ? place : BatchFound();
}

BatchFound through_max_unpool(const BatchStep& step) {
  const bool has_size =
      !step.single.has(2) || step.trial.list("output_shape", 2) == in_trial_batch(step.output, {});
  const bool is_own = step.inputs[0].place == BatchPlace{} &&
                      step.inputs[1].place == BatchPlace{.growth = count_of(step.output)};
  return has_size && is_own ? BatchPlace{} : BatchFound();
}

BatchFound through_one_hot(const BatchStep& step) {
  BatchFound place = first_alone(step);
  if (place && place->axis >= one_hot_axis(step.single)) ++place->axis;
  return place;
}

}  // namespace

Operators scatter_operators() {
  const OperatorRow elements{folding(one_output(read_scatter_elements)), through_scatter_elements,
                             Typing::own, vary_scatter};
  return {{"MaxUnpool", {folding(one_output(read_max_unpool)), through_max_unpool}},
          {"OneHot", {folding(one_output(read_one_hot)), through_one_hot, Typing::own}},
          {"Scatter", elements},
          {"ScatterElements", elements},
          {"ScatterND",
           {folding(one_output(read_scatter_nd)), through_scatter_nd, Typing::own, vary_scatter}}};
}

}  // namespace cnn::importer
