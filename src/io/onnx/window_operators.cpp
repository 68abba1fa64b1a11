// Operators that slide a window: convolutions and pools. One dimension is run as a single row.

#include <algorithm>
#include <span>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "graph/check.hpp"
#include "graph/transposed.hpp"
#include "io/file/text.hpp"
#include "io/onnx/integers.hpp"
#include "io/onnx/operators.hpp"
#include "io/onnx/volumes.hpp"

namespace cnn::importer {
namespace {

/// The node's first input as feature maps.
class Maps {
 public:
  explicit Maps(const Node& node) : node_(&node), flat_(node.variable(0).rank() == 3) {
    const Value& value = node.input(0);
    if ((!flat_ && value.rank() != 4) || value.dims[0] != 1) {
      fail("it takes one image's maps of one to three dimensions, not {}", text_of(value.dims));
    }
    stored = node.builder.place(value, frame());
    shape = shape_in(value.dims, frame());
  }

  [[nodiscard]] Extent extent(const std::vector<int>& sizes, const char* name, int unused) const {
    if (sizes.size() != (flat_ ? 1 : 2)) fail("its {} has {} values", name, sizes.size());
    return {flat_ ? unused : sizes.front(), sizes.back()};
  }

  [[nodiscard]] Extent attribute(const char* name, int usual) const {
    const auto sizes = node_->list(name);
    return sizes ? extent(*sizes, name, usual) : Extent{usual, usual};
  }

  [[nodiscard]] Padding explicit_padding() const {
    const auto pads = node_->list("pads");
    if (!pads) return {};
    const auto middle = pads->begin() + std::ssize(*pads) / 2;
    const Extent before = extent({pads->begin(), middle}, "first half of pads", 0);
    const Extent after = extent({middle, pads->end()}, "second half of pads", 0);
    return {before.height, before.width, after.height, after.width};
  }

  [[nodiscard]] Value lift(ValueId output) const {
    const auto [channels, height, width] = node_->builder.graph().shape_of(output);
    const Dims dims = flat_ ? Dims{1, channels, width} : Dims{1, channels, height, width};
    return Builder::lift(output, dims, frame());
  }

  ValueId stored = 0;
  Shape shape;

 private:
  [[nodiscard]] Frame frame() const {
    return flat_ ? Frame{Axes{1}, Axes{}, Axes{2}} : Frame{Axes{1}, Axes{2}, Axes{3}};
  }

  const Node* node_;
  bool flat_;
};

Window unpadded_window(const Maps& maps, Extent size) {
  return {size, maps.attribute("strides", 1), maps.attribute("dilations", 1)};
}

Window padded_window(const Node& node, const Maps& maps, Extent size) {
  Window window = unpadded_window(maps, size);
  const std::string rule = node.text("auto_pad", "NOTSET");
  if (rule == "NOTSET" || rule.empty()) {
    window.padding = maps.explicit_padding();
  } else if (rule == "SAME_UPPER") {
    window.padding = window.same_padding(maps.shape);
  } else if (rule == "SAME_LOWER") {
    const auto [top, left, bottom, right] = window.same_padding(maps.shape);
    window.padding = {bottom, right, top, left};
  } else if (rule != "VALID") {
    fail("the auto_pad {} is not supported", excerpt(rule));
  }
  return window;
}

Extent kernel_of(const Value& filter, const Maps& maps) {
  if (filter.rank() < 3 || filter.size() == 0) fail("its filter is {}", text_of(filter.dims));
  return maps.extent({filter.dims.begin() + 2, filter.dims.end()}, "kernel", 1);
}

Parameters bias_of(const Node& node, int outputs) {
  const Value bias =
      node.has(2) ? node.constant(2) : node.builder.expanded(real_constant(0), {outputs});
  if (bias.size() != outputs) fail("it has {} biases for {} outputs", bias.size(), outputs);
  return node.builder.budget().parameters(bias);
}

Value read_convolution(const Node& node) {
  if (reads_volume(node)) return convolved_volume(node);
  const Maps maps(node);
  const Value& filter = node.constant(1);
  const Window window = padded_window(node, maps, kernel_of(filter, maps));
  const int groups = node.integer("group", 1);
  if (1.0 * filter.dims[1] * groups != maps.shape.channels) {
    fail("its filter {} in {} group(s) does not suit {} channels", text_of(filter.dims), groups,
         maps.shape.channels);
  }
  const Convolution convolution{filter.dims[0], window, groups,
                                node.builder.budget().parameters(filter),
                                bias_of(node, filter.dims[0])};
  return maps.lift(node.builder.emit(convolution, {maps.stored}));
}

Value read_transposed_convolution(const Node& node) {
  if (reads_volume(node)) return transposed_volume(node);
  const Maps maps(node);
  const Value& filter = node.constant(1);
  Window window = unpadded_window(maps, kernel_of(filter, maps));
  const int groups = node.integer("group", 1);
  if (filter.dims[0] != maps.shape.channels || groups < 1 || filter.dims[0] % groups != 0) {
    fail("its filter {} in {} group(s) does not suit {} channels", text_of(filter.dims), groups,
         maps.shape.channels);
  }
  const Extent span = window.span();
  const Extent extra = maps.attribute("output_padding", 0);
  const double height =
      (maps.shape.height - 1.0) * window.stride.height + span.height + extra.height;
  const double width = (maps.shape.width - 1.0) * window.stride.width + span.width + extra.width;

  const std::string rule = node.text("auto_pad", "NOTSET");
  Padding& padding = window.padding;
  padding = maps.explicit_padding();
  Extent size{saturated(height - padding.top - padding.bottom),
              saturated(width - padding.left - padding.right)};
  const bool shape_given = node.attribute("output_shape") != nullptr;
  if (shape_given || rule.starts_with("SAME")) {
    size = shape_given ? maps.attribute("output_shape", 1)
                       : Extent{maps.shape.height * window.stride.height,
                                maps.shape.width * window.stride.width};
    const double odd_first = rule == "SAME_UPPER" ? 0 : 1;
    padding = {saturated((std::max(height - size.height, 0.0) + odd_first) / 2),
               saturated((std::max(width - size.width, 0.0) + odd_first) / 2)};
  }
  const int outputs = filter.dims[1] * groups;
  Builder& builder = node.builder;
  const TransposedConvolution transposed{{outputs, size.height, size.width},
                                         window,
                                         groups,
                                         builder.budget().parameters(filter),
                                         bias_of(node, outputs)};
  Graph& graph = builder.graph();
  const std::size_t first_layer = graph.layers.size();
  const ValueId output = append_transposed(graph, builder.fresh_name(), maps.stored, transposed);
  for (const Layer& layer : std::span(graph.layers).subspan(first_layer))
    builder.budget().spend(parameter_counts(graph, layer).weights);
  return maps.lift(output);
}

/// How far a last window may overhang the padding in ceil_mode. It must start before the padding.
int overhang(int size, int span, int stride, int before, int after) {
  const int room = before + size + after - span;
  const int last_start = round_up(std::max(room, 0), stride);
  return last_start < before + size ? last_start - room : 0;
}

/// ONNX counts through all the maps, and in each may count column by column.
Value indices_of_places(const Node& node, Value places, const Shape& maps) {
  using enum Integral::Kind;
  const auto with = [&](Integral::Kind kind, const Value& value, int number) {
    return integral(node, kind, {value, whole_constant(number)});
  };
  if (node.integer("storage_order", 0) != 0) {
    places = integral(node, add,
                      {with(multiply, with(remainder, places, maps.width), maps.height),
                       with(quotient, places, maps.width)});
  }
  const Value starts =
      with(multiply, counting(node, maps.channels, 1, places.rank()), maps.height * maps.width);
  return integral(node, add, {places, starts});
}

template <Pooling::Kind kind>
std::vector<Value> read_pool(const Node& node) {
  if (reads_volume(node))
    return {pooled_volume(node, kind == Pooling::Kind::max ? "MaxPool" : "AveragePool")};
  const Maps maps(node);
  if (node.attribute("kernel_shape") == nullptr) fail("its kernel_shape is missing");
  Window window = padded_window(node, maps, maps.attribute("kernel_shape", 1));
  const bool has_indices =
      kind == Pooling::Kind::max && node.record.outputs.size() > 1 && node.record.is_read(1);
  if (window == Window{} && !has_indices) return {node.input(0)};

  const Extent span = window.span();
  const auto [top, left, bottom, right] = window.padding;
  if (std::max(top, bottom) >= span.height || std::max(left, right) >= span.width) {
    fail("its padding must be smaller than its window");
  }
  ValueId input = maps.stored;
  if (node.integer("count_include_pad", 0) != 0 && window.padding != Padding{}) {
    input = node.builder.emit(Pad{{0, top, left}, {0, bottom, right}}, {input});
    window.padding = {};
  }
  if (node.integer("ceil_mode", 0) != 0 && node.text("auto_pad", "NOTSET") != "VALID") {
    const Extent stride = window.stride;
    window.padding.bottom += overhang(maps.shape.height, span.height, stride.height, top, bottom);
    window.padding.right += overhang(maps.shape.width, span.width, stride.width, left, right);
  }
  const Value pooled = maps.lift(node.builder.emit(Pooling{kind, window}, {input}));
  if (!has_indices) return {pooled};
  return {pooled, indices_of_places(node, maps.lift(node.builder.emit(PoolPlaces{window}, {input})),
                                    maps.shape)};
}

BatchFound through_max_pool(const BatchStep& step) {
  BatchFound place = on_first_axis(step);
  if (place && step.output_index == 1) place->growth = count_of(step.dims_of(0));
  return place;
}

}  // namespace

Operators window_operators() {
  return {{"AveragePool", {read_pool<Pooling::Kind::average>, on_first_axis}},
          {"Conv", {one_output(read_convolution), on_first_axis}},
          {"ConvTranspose", {one_output(read_transposed_convolution), on_first_axis}},
          {"MaxPool", {read_pool<Pooling::Kind::max>, through_max_pool, Typing::finds_places}}};
}

}  // namespace cnn::importer
