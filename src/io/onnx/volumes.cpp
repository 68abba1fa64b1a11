#include "io/onnx/volumes.hpp"

#include <algorithm>
#include <array>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "io/file/text.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

/// A window along one of the three axes.
struct VolumeAxis {
  int size;
  int taps;
  int stride;
  int dilation;
  int before;
  int after;
  int extra;  ///< The outputs that a transposed convolution has past its last window.

  [[nodiscard]] int span() const { return (taps - 1) * dilation + 1; }
  [[nodiscard]] int positions() const { return (before + size + after - span()) / stride + 1; }
  /// Of a transposed convolution's output, with its padding.
  [[nodiscard]] int spread() const { return saturated((size - 1.0) * stride + span() + extra); }
};

std::vector<int> volume_list(const Node& node, const char* name, int usual, std::size_t count = 3) {
  const std::vector<int> list = node.list(name).value_or(std::vector(count, usual));
  if (list.size() != count) fail("its {} has {} values", name, list.size());
  const auto [least, most] = std::ranges::minmax(list);
  if (least < usual || most > limits::side)
    fail("its {} must be between {} and {}", name, usual, limits::side);
  return list;
}

/// Where the node gives its output's size, or a rule for that, in place of pads.
void pad_by_rule(const Node& node, VolumeAxis& axis, int index, bool transposed) {
  const std::string rule = node.text("auto_pad", "NOTSET");
  const bool is_sized = transposed && node.attribute("output_shape") != nullptr;
  if (!is_sized && !rule.starts_with("SAME")) {
    if (rule != "NOTSET" && rule != "VALID" && !rule.empty())
      fail("the auto_pad {} is not supported", excerpt(rule));
    return;
  }
  int total = (axis.size - 1) / axis.stride * axis.stride + axis.span() - axis.size;
  if (transposed)
    total = axis.spread() -
            (is_sized ? volume_list(node, "output_shape", 1)[index] : axis.size * axis.stride);
  axis.extra -= std::min(total, 0);
  total = std::max(total, 0);
  axis.before = (total + (rule == "SAME_UPPER" ? 0 : 1)) / 2;
  axis.after = total - axis.before;
}

std::array<VolumeAxis, 3> volume_axes(const Node& node, bool transposed) {
  const Dims& dims = node.variable(0).dims;
  const Dims& filter = node.constant(1).dims;
  if (dims[0] != 1 || filter.size() != 5 || count_of(filter) == 0 ||
      std::ranges::max(filter) > limits::side)
    fail("it cannot filter {} with {}", text_of(dims), text_of(filter));
  const std::vector<int> pads = volume_list(node, "pads", 0, 6);
  std::array<VolumeAxis, 3> axes{};
  for (int index = 0; VolumeAxis & axis : axes) {
    axis = {dims[2 + index],
            filter[2 + index],
            volume_list(node, "strides", 1)[index],
            volume_list(node, "dilations", 1)[index],
            pads[index],
            pads[3 + index],
            volume_list(node, "output_padding", 0)[index]};
    if (axis.size > limits::side || axis.span() > limits::side)
      fail("a side is past the limit of {}", limits::side);
    pad_by_rule(node, axis, index, transposed);
    const int padding = axis.before + axis.after;
    if (transposed ? axis.spread() <= padding : axis.size + padding < axis.span())
      fail("its window does not fit the padded {}", text_of(dims));
    ++index;
  }
  return axes;
}

/// With rows of zeros around each map of [map, row, column].
Value with_rows(const Node& node, const Value& maps, double before, double after) {
  return applied(node, "Pad",
                 {maps, whole_constants({0, saturated(before), 0, 0, saturated(after), 0})});
}

/// The first input as maps in which each slice takes `pitch` rows, the first `top` of them zeros.
/// It has `slices` in all, from the one numbered `first`, which may be negative.
struct Stacking {
  int pitch;
  int top;
  int spacing;  ///< Of the input's slices, with slices of zeros between them.
  int first;
  int slices;
};

/// [channel, slice, row, column]
Value stacked_slices(const Node& node, const Stacking& stacking) {
  const Dims& dims = node.input(0).dims;
  const auto [pitch, top, spacing, first, slices] = stacking;
  const Value spaced =
      with_rows(node, node.input(0).reshaped({dims[1] * dims[2], dims[3], dims[4]}), top,
                1.0 * pitch * spacing - top - dims[3]);
  const Value rows = spaced.reshaped({dims[1], dims[2] * spaced.dims[1], dims[4]});
  return with_rows(node, rows, -1.0 * first * pitch,
                   (1.0 * first + slices - dims[2] * spacing) * pitch)
      .reshaped({dims[1], slices, pitch, dims[4]});
}

/// The node's own operator in two dimensions, over [channel, tap, slice, row, column].
Value in_two_dimensions(const Node& node, const Value& taps, const Value& filter,
                        const std::array<VolumeAxis, 3>& axes, bool transposed) {
  const auto& [depth, rows, columns] = axes;
  const Dims& dims = taps.dims;
  std::map<std::string, Attribute> attributes{
      {"group", whole_constant(node.integer("group", 1))},
      {"strides", whole_constants({rows.stride, columns.stride})},
      {"dilations", whole_constants({rows.dilation, columns.dilation})},
      {"pads", whole_constants({0, columns.before, 0, columns.after})}};
  if (transposed) attributes["output_padding"] = whole_constants({rows.stride - 1, columns.extra});
  return applied(node, transposed ? "ConvTranspose" : "Conv",
                 {taps.reshaped({1, dims[0] * dims[1], dims[2] * dims[3], dims[4]}), filter,
                  node.has(2) ? node.inputs[2] : std::nullopt},
                 attributes);
}

}  // namespace

Value convolved_volume(const Node& node) {
  const auto axes = volume_axes(node, false);
  const auto& [depth, rows, columns] = axes;
  const int pitch = round_up(rows.before + rows.size + rows.after, rows.stride);
  const Value slices = stacked_slices(
      node, {pitch, rows.before, 1, -depth.before, depth.before + depth.size + depth.after});
  const Value taps = node.builder.walked(
      slices, 1, 0, {{depth.taps, depth.dilation}, {depth.positions(), depth.stride}});
  const Value& filter = node.input(1);
  const Value maps = in_two_dimensions(
      node, taps,
      filter.reshaped({filter.dims[0], filter.dims[1] * depth.taps, rows.taps, columns.taps}), axes,
      false);
  return node.builder.walked(maps, 2, 0,
                             {{depth.positions(), pitch / rows.stride}, {rows.positions(), 1}});
}

Value transposed_volume(const Node& node) {
  const auto axes = volume_axes(node, true);
  const auto& [depth, rows, columns] = axes;
  const int pitch = std::max(divide_up(rows.spread(), rows.stride), rows.size);
  const int outputs = depth.spread() - depth.before - depth.after;
  const int reach = depth.span() - 1;
  const Value slices =
      stacked_slices(node, {pitch, 0, depth.stride, depth.before - reach, outputs + reach});
  const Value taps =
      node.builder.walked(slices, 1, reach, {{depth.taps, -depth.dilation}, {outputs, 1}});
  const Dims& dims = node.input(1).dims;
  const Value filter = node.builder.transposed(node.input(1), {0, 2, 1, 3, 4})
                           .reshaped({dims[0] * depth.taps, dims[1], rows.taps, columns.taps});
  const Value maps = in_two_dimensions(node, taps, filter, axes, true);
  return node.builder.walked(
      maps, 2, rows.before,
      {{outputs, pitch * rows.stride}, {rows.spread() - rows.before - rows.after, 1}});
}

// A box's maximum or mean is that along its depth of those within its slices.
Value pooled_volume(const Node& node, const std::string& type) {
  const auto pooled = [&](const Value& maps, std::ptrdiff_t first, std::ptrdiff_t count) {
    std::map<std::string, Attribute> attributes = node.record.attributes;
    for (const char* name : {"kernel_shape", "strides", "dilations", "pads"}) {
      if (node.attribute(name) == nullptr) continue;
      const bool are_pads = std::string_view(name) == "pads";
      const std::vector<int> all = volume_list(node, name, are_pads ? 0 : 1, are_pads ? 6 : 3);
      std::vector<int> own;
      for (auto run = all.begin(); run != all.end(); run += 3) {
        own.insert(own.end(), run + first, run + first + count);
        if (count == 1) own.push_back(are_pads ? 0 : 1);
      }
      attributes[name] = whole_constants(own);
    }
    return applied(node, type, {maps}, attributes);
  };
  const Value& volume = node.variable(0);
  Dims dims = volume.dims;
  const int channels = dims[0] * dims[1];
  const Value flat = pooled(volume.reshaped({1, channels * dims[2], dims[3], dims[4]}), 1, 2);
  const int rows = flat.dims[2];
  const int columns = flat.dims[3];
  const Value turned =
      node.builder.transposed(flat.reshaped({channels, dims[2], rows, columns}), {0, 2, 1, 3});
  const Value deep = pooled(turned.reshaped({1, channels * rows, dims[2], columns}), 0, 1);
  return node.builder.transposed(deep.reshaped({dims[0], dims[1], rows, deep.dims[2], columns}),
                                 {0, 1, 3, 2, 4});
}

}  // namespace cnn::importer
