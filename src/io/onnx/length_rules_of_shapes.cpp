#include <algorithm>

#include "core/fail.hpp"
#include "io/onnx/indexing.hpp"
#include "io/onnx/integers.hpp"
#include "io/onnx/length_limits.hpp"
#include "io/onnx/length_rules.hpp"

namespace cnn::importer {
namespace {

Value at_least_zero(const Node& node, const Value& count) {
  return integral(node, Integral::Kind::max, {count, whole_constant(0)});
}

/// A suppression whose list is cut, as in keep[:300], may stop there.
Value for_first_places(const Node& node, Value value, const Value& end) {
  if (varying_axis(value) < 0 || !end.constant || end.at(0) < 1 || value.constant) return value;
  const Length& length = *value.varying->length;
  if (!length.first_places || length.source != value.stored) return value;
  const Value fewer = length.first_places(node, saturated(end.at(0)));
  value.stored = fewer.stored;
  return as_long_as(node, value, varying_axis(value), fewer, true);
}

}  // namespace

LengthResults vary_shape(const Node& node) {
  const Value& value = node.input(0);
  const int axis = varying_axis(value);
  if (axis < 0) return read_at_bound(node);
  const auto at_length = [&](int length) {
    Node sized = node;
    sized.inputs[0].value().dims[axis] = length;
    return read_at_bound(sized).front();
  };
  const Value least = at_length(0);
  const Value growth = integral(node, Integral::Kind::subtract, {at_length(1), least});
  const Value sizes =
      integral(node, Integral::Kind::add,
               {integral(node, Integral::Kind::multiply, {count_in(value), growth}), least});
  return std::vector{within_limits(sizes, {least, at_length(value.dims[axis])})};
}

LengthResults vary_reshape(const Node& given) {
  Node node = given;
  const int axis = open_axis(node, 0);
  if (axis < 0) return {};
  const Value& value = given.input(0);
  const int others = value.size() / value.dims[axis];
  if (const std::optional<OpenSize> open = open_size(node, 1)) {
    node.inputs[1] = open->largest;
    Dims dims = read_at_bound(node).front().dims;
    dims[open->place] = -1;
    node.inputs[1] = whole_constants(dims);
  } else if (const Dims dims = node.required_list("sizes", 1);
             std::ranges::all_of(dims, [](int size) { return size > 0; })) {
    node.inputs[0] = of_length(node, value, count_of(dims) / others);
  }
  return by_batch_rule(node);
}

LengthResults vary_expand(const Node& given) {
  Node node = given;
  const Value& value = given.input(0);
  const int own = varying_axis(value);
  const std::optional<OpenSize> open = open_size(node, 1);
  if (open) node.inputs[1] = open->largest;
  Dims sizes = node.required_list("sizes", 1);
  const int rank = std::max(value.rank(), rank_of(sizes));
  const int asked = open ? open->place : own + rank_of(sizes) - value.rank();
  if (!open) {
    if (own >= 0 && asked >= 0 && sizes[asked] > 1)
      node.inputs[0] = of_length(node, value, sizes[asked]);
    return by_batch_rule(node);
  }
  const int axis = asked + rank - rank_of(sizes);
  const int met = axis + value.rank() - rank;
  if (own >= 0 && own == met) {
    sizes[asked] = 1;
    node.inputs[1] = whole_constants(sizes);
    return by_batch_rule(node);
  }
  if (own >= 0 || (met >= 0 && value.dims[met] != 1)) fail(along_varying);
  return std::vector{with_count(node, read_at_bound(node).front(), axis, open->size)};
}

LengthResults vary_constant_of_shape(const Node& given) {
  const OpenSize open = open_size(given, 0).value();
  Node node = given;
  node.inputs[0] = open.largest;
  return std::vector{with_count(node, read_at_bound(node).front(), open.place, open.size)};
}

LengthResults vary_range(const Node& given) {
  const std::optional<OpenSize> end = open_size(given, 1);
  if (!end || !given.input(0).is_integral() || given.scalar(2, 1) != 1) return {};
  Node node = given;
  node.inputs[1] = end->largest;
  const Value count =
      integral(node, Integral::Kind::subtract, {end->size, node.constant(0).reshaped({})});
  return std::vector{with_count(node, read_at_bound(node).front(), 0, at_least_zero(node, count))};
}

/// One axis, from a constant start on, in steps of 1.
LengthResults vary_slice(const Node& given) {
  Value value = given.input(0);
  if (given.opset < 10 || given.input(2).size() != 1) return {};
  const int axis = given.axis(given.list("axes", 3).value_or(Axes{0}).at(0), value.rank());
  const int own = varying_axis(value);
  const Value& end = given.input(2);
  if (own != axis && end.constant) return {};
  const int start = saturated(given.scalar(1, 0));
  if ((own >= 0 && own != axis) || start < 0 || given.scalar(4, 1) != 1) fail(along_varying);

  value = for_first_places(given, value, end);
  const Value length = own >= 0 ? count_in(value) : whole_constant(value.dims[axis]);
  const Value last = with_type(plain(end).reshaped({}), onnx_type::int64);
  const std::optional<Limits> limits = limits_of(end);
  const bool is_from_start = limits && limits->front().at(0) >= 0;
  Value count = integral(given, Integral::Kind::min, {last, length});
  if (!is_from_start) {
    const Value from_end =
        integral(given, Integral::Kind::add,
                 {integral(given, Integral::Kind::min, {last, whole_constant(0)}), length});
    count = integral(
        given, Integral::Kind::select,
        {integral(given, Integral::Kind::less, {last, whole_constant(0)}), from_end, count});
  }
  if (start > 0 || !is_from_start)
    count = at_least_zero(
        given, integral(given, Integral::Kind::subtract, {count, whole_constant(start)}));
  Node node = given;
  node.inputs[0] = value;
  node.inputs[2] = is_from_start ? limits->back() : whole_constants({value.dims[axis]});
  const Value result = read_at_bound(node).front();
  return std::vector{varying(node, result,
                             {axis, length_of(node, count, result.dims[axis]),
                              own >= 0 && value.varying->pads_with_indices})};
}

/// With a constant, after the end of one axis.
LengthResults vary_pad(const Node& given) {
  Node node = given;
  const std::optional<OpenSize> open = open_size(node, 1);
  if (open) node.inputs[1] = open->largest;
  const Value& value = given.input(0);
  const std::vector<int> amounts = node.required_list("pads", 1);
  const int own = varying_axis(value);
  const int axis = open ? open->place - value.rank() : own;
  if (node.has(3) || std::ssize(amounts) != 2 * value.rank() || axis < 0 ||
      (own >= 0 && own != axis))
    return {};
  const int before = amounts[axis];
  const int after = amounts[axis + value.rank()];
  if (!open && before == 0 && after == 0) return {};
  if (node.text("mode", "constant") != "constant") fail(along_varying);
  node.inputs[0] = padded_with(node, value, node.scalar(2, node.real("value", 0)));
  Value count = own >= 0 ? count_in(value) : whole_constant(value.dims[axis]);
  count = integral(node, Integral::Kind::add, {count, open ? open->size : whole_constant(after)});
  if (before != 0) count = integral(node, Integral::Kind::add, {count, whole_constant(before)});
  return std::vector{with_count(node, read_at_bound(node).front(), axis, count)};
}

/// Along the varying axis, the padding between the parts is left out.
LengthResults vary_concat(const Node& node) {
  const int axis = node.axis(node.integer("axis", 0), node.input(0).rank());
  const auto varies_there = [&](const std::optional<Value>& part) {
    return varying_axis(part.value()) == axis;
  };
  if (std::ranges::none_of(node.inputs, varies_there)) {
    Node filled = node;
    std::erase_if(filled.inputs, [&](const auto& part) { return part.value().dims.at(axis) == 0; });
    return filled.inputs.empty() ? std::nullopt : by_batch_rule(filled);
  }
  const Value whole = read_at_bound(node).front();
  const Value steps = counting(node, whole.dims[axis]);
  Value places = steps;
  Value count = whole_constant(0);
  for (const std::optional<Value>& part : node.inputs) {
    const Value bound = whole_constant(part.value().dims[axis]);
    if (varying_axis(part.value()) >= 0 && !varies_there(part)) fail(along_varying);
    count = integral(node, Integral::Kind::add,
                     {count, varies_there(part) ? count_in(part.value()) : bound});
    if (!varies_there(part)) continue;
    const Value gap = integral(node, Integral::Kind::subtract, {bound, count_in(part.value())});
    const Value is_past = integral(node, Integral::Kind::less_or_equal, {count, steps});
    places = integral(node, Integral::Kind::add,
                      {places, integral(node, Integral::Kind::multiply, {is_past, gap})});
  }
  places = integral(node, Integral::Kind::min, {places, whole_constant(whole.dims[axis] - 1)});
  return std::vector{with_count(node, gathered(node, whole, axis, places), axis, count)};
}

}  // namespace cnn::importer
