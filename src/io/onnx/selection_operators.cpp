// Operators that choose among values by what they are, and those that run along an axis.

#include <algorithm>

#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "io/onnx/indexing.hpp"
#include "io/onnx/integers.hpp"
#include "io/onnx/lengths.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

std::vector<Value> read_top_k(const Node& node) {
  const Value& value = node.input(0);
  const int axis = node.axis(node.integer("axis", -1), value.rank());
  const int count = saturated(node.scalar(1, node.integer("k", -1)));
  Dims dims = value.dims;
  dims[axis] = count;
  if (count == 0)
    return {node.computed(dims, value.is_integral(), {}), node.computed(dims, true, {})};
  const Value places = with_type(
      node.builder.along(value, {axis}, TopK{count, node.integer("largest", 1) != 0}, dims),
      onnx_type::int64);
  return {gathered_elements(node, value, axis, places), places};
}

/// The places in C order of the values that are not 0, and then zeros.
struct Found {
  Value places;
  std::shared_ptr<const Length> length;
};

Found find_nonzero(const Node& node, Value value) {
  Builder& builder = node.builder;
  const int size = value.size();
  const auto flat = [&](ValueId stored) {
    return with_type({{size}, View::whole(size), stored}, onnx_type::int64);
  };
  if (value.constant || builder.graph().domain_of(value.stored) != Domain::boolean)
    value = activated(node, value, {Activation::Kind::is_nonzero});
  // PyTorch writes a NonZero for each tensor that one mask selects from.
  const ValueId mask = as_channels(builder, value);
  const Graph& graph = builder.graph();
  ValueId places = graph.last();
  const auto locates_mask = [&](const Layer& layer) {
    return std::holds_alternative<Locate>(layer.operation) &&
           graph.layer_of(layer.inputs.front()).inputs.front() == mask;
  };
  while (places > mask && (graph.is_input(places) || !locates_mask(graph.layer_of(places))))
    --places;
  if (places == mask) places = builder.emit(Locate{}, {builder.emit(Scan{}, {mask})});
  const ValueId counts = graph.layer_of(places).inputs.front();
  return {flat(places), length_of(node, builder.walked(flat(counts), 0, size - 1, {}), size)};
}

/// A row for each axis of a tensor of `dims`.
Value coordinates_of(const Node& node, const Value& places, const Dims& dims) {
  Value row = with_type(places.reshaped({1, places.size()}), onnx_type::int64);
  const int rank = rank_of(dims);
  if (rank <= 1) return row;
  const Value strides =
      node.computed({rank, 1}, true, [&](int axis) { return count_between(dims, axis + 1, rank); });
  const Value sizes = node.computed({rank, 1}, true, [&](int axis) { return dims[axis]; });
  return integral(node, Integral::Kind::modulo,
                  {integral(node, Integral::Kind::quotient, {row, strides}), sizes});
}

Value read_nonzero(const Node& node) {
  const auto [places, length] = find_nonzero(node, node.input(0));
  return varying(node, coordinates_of(node, places, node.input(0).dims), {1, length, true});
}

Value read_compress(const Node& node) {
  Value data = node.input(0);
  const bool is_flat = node.attribute("axis") == nullptr;
  if (is_flat) data = with_type(data.reshaped({data.size()}), type_of(data));
  const int axis = node.axis(node.integer("axis", 0), data.rank());
  const Value& condition = node.input(1);
  if (condition.rank() != 1 || condition.size() == 0)
    fail("its condition is {}, and not a list", text_of(condition.dims));
  if (condition.constant) {
    std::vector<int> kept;
    for (int at = 0; at < std::min(condition.size(), data.dims[axis]); ++at) {
      if (condition.at(at) != 0) kept.push_back(at);
    }
    return gathered(node, data, axis, whole_constants(kept));
  }
  const auto [places, length] = find_nonzero(node, condition);
  return varying(node, gathered(node, data, axis, places), {axis, length});
}

/// How the boxes, and a list of candidates for each class, lie for a Suppression.
const Frame lists_of_boxes{Axes{2}, Axes{0}, Axes{1}};

/// Each survivor's coordinates among scores of these `dims`, with `room` for each list.
Value rows_of_survivors(const Node& node, const Suppression& suppression,
                        std::vector<ValueId> inputs, const Dims& dims, int room) {
  using enum Integral::Kind;
  Builder& builder = node.builder;
  ValueId output = builder.emit(suppression, std::move(inputs));
  if (room > suppression.most)
    output = builder.emit(Pad{.after = {room - suppression.most, 0, 0}, .value = -1}, {output});
  const Value kept =
      with_type(Builder::lift(output, {dims[0], dims[1], room}, lists_of_boxes), onnx_type::int64);
  const auto [places, length] =
      find_nonzero(node, integral(node, less, {whole_constant(-1), kept}));
  const Value starts =
      node.computed({dims[0], dims[1], 1}, true, [&](int list) { return list * dims[2]; });
  const Value numbers = starts.size() > 1 ? integral(node, add, {kept, starts}) : kept;
  const Value found =
      gathered(node, with_type(numbers.reshaped({numbers.size()}), onnx_type::int64), 0, places);
  const Value rows = builder.transposed(coordinates_of(node, found, dims), {1, 0});
  return varying(node, with_type(rows, onnx_type::int64), {0, length, true});
}

Value read_non_max_suppression(const Node& node) {
  Builder& builder = node.builder;
  const Value& boxes = node.input(0);
  const Dims dims = node.input(1).dims;
  if (dims.size() != 3 || boxes.dims != Dims{dims[0], dims[2], 4})
    fail("{} and {} are not boxes and their scores", text_of(boxes.dims), text_of(dims));
  const int most = std::min(saturated(node.scalar(2, 0)), dims[2]);
  TopK top{dims[2]};
  if (node.has(4)) top.floor = static_cast<float>(node.scalar(4, 0));
  if (most < 1) top.floor = Range{}.high;
  const std::vector inputs{builder.place(boxes, {Axes{1}, Axes{0}, Axes{2}}),
                           builder.emit(top, {builder.place(node.input(1), lists_of_boxes)})};
  const Suppression whole{std::max(most, 1), static_cast<float>(node.scalar(3, 0)),
                          node.integer("center_point_box", 0) != 0};
  const Value rows = rows_of_survivors(node, whole, inputs, dims, whole.most);

  Length length = *rows.varying->length;
  length.source = rows.stored;
  length.first_places = [=](const Node& reader, int wanted) {
    Suppression part = whole;
    part.most = std::clamp(wanted, whole.most - limits::side, whole.most);
    return rows_of_survivors(reader, part, inputs, dims, whole.most);
  };
  return varying(node, rows, {0, std::make_shared<const Length>(length), true});
}

int running_axis(const Node& node) {
  return node.axis(saturated(node.scalar(1, 0)), node.input(0).rank());
}

template <Join join>
Value read_running(const Node& node) {
  const int axis = running_axis(node);
  const int length = node.input(0).dims[axis];
  const auto as_asked = [&](const Value& value) {
    if (node.integer("reverse", 0) == 0) return value;
    return with_type(node.builder.walked(value, axis, length - 1, {{length, -1}}), type_of(value));
  };
  const Scan::Span span =
      node.integer("exclusive", 0) != 0 ? Scan::Span::exclusive : Scan::Span::inclusive;
  return as_asked(scanned(node, as_asked(node.input(0)), {axis}, join, span));
}

BatchFound through_running(const BatchStep& step) {
  const BatchFound place = first_alone(step);
  return place && place->axis != running_axis(step.single) ? place : BatchFound();
}

BatchFound through_compress(const BatchStep& step) {
  return step.single.attribute("axis") != nullptr && step.single.input(1).constant
             ? beside_axis<0>(step)
             : BatchFound();
}

}  // namespace

Operators selection_operators() {
  return {{"Compress", {folding(one_output(read_compress)), through_compress, Typing::own}},
          {"CumProd",
           {folding(one_output(read_running<Join::multiply>)), through_running, Typing::computes}},
          {"CumSum",
           {folding(one_output(read_running<Join::add>)), through_running, Typing::computes,
            vary_with<Neutral::zero, true>}},
          {"NonMaxSuppression",
           {folding(one_output(read_non_max_suppression)), mixes_images, Typing::own,
            vary_suppression}},
          {"NonZero", {folding(one_output(read_nonzero)), mixes_images, Typing::own, vary_nonzero}},
          {"TopK", {folding(read_top_k), beside_axis<-1>, Typing::own, vary_top_k}}};
}

}  // namespace cnn::importer
