// Operators that move values without changing them.

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "io/file/text.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

Value read_reshape(const Node& node) {
  const Value& value = node.input(0);
  Dims dims = node.required_list("sizes", 1);
  if (node.integer("allowzero", 0) == 0) {
    for (int axis = 0; axis < std::min<int>(value.rank(), std::ssize(dims)); ++axis) {
      if (dims[axis] == 0) dims[axis] = value.dims[axis];
    }
  }
  if (const auto open = std::ranges::find(dims, -1); open != dims.end()) {
    *open = 1;
    *open = saturated(unlimited_count_of(value.dims) / std::max(unlimited_count_of(dims), 1.0));
  }
  return value.reshaped(dims);
}

Value read_flatten(const Node& node) {
  const Value& value = node.input(0);
  const int number = node.integer("axis", 1);
  const int axis = number == value.rank() ? number : node.axis(number, value.rank());
  return value.reshaped(
      {count_between(value.dims, 0, axis), count_between(value.dims, axis, value.rank())});
}

Value read_squeeze(const Node& node) {
  const Value& value = node.input(0);
  const Axes named = node.axes(node.list("axes", 1).value_or(Axes{}), value.rank());
  Dims dims;
  for (int axis = 0; axis < value.rank(); ++axis) {
    const bool dropped =
        named.empty() ? value.dims[axis] == 1 : std::ranges::count(named, axis) != 0;
    if (!dropped) dims.push_back(value.dims[axis]);
  }
  return value.reshaped(dims);
}

Value read_unsqueeze(const Node& node) {
  const Axes numbers = node.required_list("axes", 1);
  Dims dims = node.input(0).dims;
  Axes axes = node.axes(numbers, static_cast<int>(dims.size() + numbers.size()));
  std::ranges::sort(axes);
  for (const int axis : axes) dims.insert(dims.begin() + axis, 1);
  return node.input(0).reshaped(dims);
}

Value read_transpose(const Node& node) {
  const Value& value = node.input(0);
  const Axes axes = all_axes(value.rank());
  const Axes order = node.list("perm").value_or(Axes(axes.rbegin(), axes.rend()));
  if (!std::ranges::is_permutation(order, axes)) {
    fail("{} is not an order of {} axes", text_of(order), value.rank());
  }
  return node.builder.transposed(value, order);
}

Value read_expand(const Node& node) {
  const Value& value = node.input(0);
  return node.builder.expanded(value, broadcast(value.dims, node.required_list("sizes", 1)));
}

Value read_tile(const Node& node) {
  Value value = node.input(0);
  const std::vector<int> repeats = node.required_list("repeats", 1);
  if (std::ssize(repeats) != value.rank())
    fail("it has {} repeats for {} axes", repeats.size(), value.rank());
  for (int number = 0; number < std::ssize(repeats); ++number) {
    if (repeats[number] == 1) continue;
    const int axis = node.axis(number, value.rank());
    Dims dims = value.dims;
    value = node.builder.walked(value, axis, 0, {{repeats[axis], 0}, {dims[axis], 1}});
    dims[axis] *= repeats[axis];
    value = value.reshaped(dims);
  }
  return value;
}

int block_size_of(const Node& node) {
  if (node.input(0).rank() != 4) fail("it takes maps, not {}", text_of(node.input(0).dims));
  const int block = node.integer("blocksize", 0);
  if (block < 1 || block > limits::side)
    fail("its blocksize must be between 1 and {}", limits::side);
  return block;
}

/// Whether a block's places are the outer part of the channels, or the inner.
bool has_places_first(const Node& node) {
  const std::string mode = node.text("mode", "DCR");
  if (mode != "DCR" && mode != "CRD") fail("the mode {} is not supported", excerpt(mode));
  return mode == "DCR";
}

Value read_depth_to_space(const Node& node) {
  const int block = block_size_of(node);
  const Dims& dims = node.input(0).dims;
  const int channels = dims[1] / block / block;
  const bool places_first = has_places_first(node);
  const Value parted = node.input(0).reshaped(
      places_first ? Dims{dims[0], block, block, channels, dims[2], dims[3]}
                   : Dims{dims[0], channels, block, block, dims[2], dims[3]});
  return node.builder
      .transposed(parted, places_first ? Axes{0, 3, 4, 1, 5, 2} : Axes{0, 1, 4, 2, 5, 3})
      .reshaped({dims[0], channels, dims[2] * block, dims[3] * block});
}

Value read_space_to_depth(const Node& node) {
  const int block = block_size_of(node);
  const Dims& dims = node.input(0).dims;
  const Value parted =
      node.input(0).reshaped({dims[0], dims[1], dims[2] / block, block, dims[3] / block, block});
  return node.builder
      .transposed(parted, has_places_first(node) ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4})
      .reshaped({dims[0], dims[1] * block * block, dims[2] / block, dims[3] / block});
}

Value read_slice(const Node& node) {
  Value value = node.input(0);
  const std::vector<int> starts = node.required_list("starts", 1);
  const std::vector<int> ends = node.required_list("ends", 2);
  const Axes axes = node.list("axes", 3).value_or(all_axes(static_cast<int>(starts.size())));
  const std::vector<int> steps = node.list("steps", 4).value_or(std::vector(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size() || std::ranges::count(steps, 0) != 0) {
    fail("its starts, ends, axes and steps do not go together");
  }
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const int step = steps[index];
    const int axis = node.axis(axes[index], value.rank());
    const int size = value.dims[axis];
    if (starts[index] == 0 && ends[index] >= size && step == 1) continue;
    const int shift = step < 0 ? 1 : 0;
    const auto bound = [&](int at) {
      return std::clamp(at < 0 ? at + size : at, -shift, size - shift);
    };
    const int start = std::max(bound(starts[index]), 0);
    const std::int64_t distance = (bound(ends[index]) - start) * (step < 0 ? -1 : 1);
    const auto count = divide_up(std::clamp<std::int64_t>(distance, 0, size), std::abs(step));
    value = node.builder.walked(value, axis, start, {{static_cast<int>(count), step}});
  }
  return value;
}

std::vector<Value> read_split(const Node& node) {
  const Value& value = node.input(0);
  const int axis = node.axis(node.integer("axis", 0), value.rank());
  const int length = value.dims[axis];
  const auto sizes = node.list("split", 1);
  const auto count = static_cast<int>(node.record.outputs.size());
  if (sizes && std::ssize(*sizes) != count)
    fail("it has {} sizes for {} outputs", sizes->size(), count);
  std::vector<Value> parts;
  for (int part = 0, start = 0; part < count; ++part) {
    const int size = sizes ? (*sizes)[part] : std::min(divide_up(length, count), length - start);
    if (size < 0 || size > length - start) fail("its parts do not fit an axis of {}", length);
    parts.push_back(node.builder.walked(value, axis, start, {{size, 1}}));
    start += size;
  }
  return parts;
}

Value join_constants(const Node& node, const Dims& dims, int axis) {
  const int inner = count_between(dims, axis + 1, static_cast<int>(dims.size()));
  std::vector<int> starts{0};
  for (int index = 0; index < std::ssize(node.inputs); ++index) {
    starts.push_back(starts.back() + node.constant(index).dims[axis] * inner);
  }
  return node.computed(dims, node.input(0).is_integral(), [&](int at) {
    const int within = at % starts.back();
    const auto start = std::ranges::upper_bound(starts, within) - 1;
    const Value& part = node.input(static_cast<int>(start - starts.begin()));
    return part.at(at / starts.back() * (start[1] - *start) + within - *start);
  });
}

/// A frame that has `axis` as its rows or its columns, if it runs over the pixels of `part`.
std::optional<Frame> frame_over_pixels(const Builder& builder, const Value& part, const Dims& dims,
                                       int axis) {
  const Grid grid = builder.grid_for(part, part.dims);
  if (dims[axis] > limits::side || part.dims[axis] == 1 || grid.reaches_channels(axis)) return {};
  Frame frame{Axes{}, Axes{}, Axes{axis}};
  for (const int other : long_axes(dims)) {
    if (other != axis) frame.at(grid.reaches_channels(other) ? 0 : 1).push_back(other);
  }
  if (shape_in(dims, frame).height > limits::side) return {};
  const Frame turned{frame[0], frame[2], frame[1]};
  const bool comes_first = !frame[1].empty() && axis < frame[1].back();
  return builder.lies_in(part, turned) || (comes_first && !builder.lies_in(part, frame)) ? turned
                                                                                         : frame;
}

/// The join as one view, where its parts are the same slice of one value at evenly spaced starts,
/// as when neighbouring pixels are stacked into channels.
std::optional<Value> as_one_view(std::span<const Value> parts, const Dims& dims, int axis) {
  Value whole = parts.front();
  std::vector<int> starts;
  for (const Value& part : parts) {
    if (part.constant || part.stored != whole.stored || part.dims != whole.dims ||
        part.view.axes != whole.view.axes)
      return {};
    starts.push_back(part.view.offset);
  }
  const std::optional<View> across = View::visiting(starts);
  const int outer = count_between(dims, 0, axis);
  auto loops = whole.view.split(std::array{outer, whole.size() / outer});
  if (!across || !loops) return {};
  whole.dims = dims;
  whole.view.axes = loops->front();
  for (const std::vector<View::Axis>& inner : {across->axes, loops->back()})
    whole.view.axes.insert(whole.view.axes.end(), inner.begin(), inner.end());
  whole.view = whole.view.simplified();
  return whole;
}

/// Parts that are each 1 long along `axis` stay as they lie, and follow one another as channels.
Grid stacking_grid(const Builder& builder, const Value& part, int axis) {
  Grid grid = builder.grid_for(part, part.dims);
  grid.frame[0].insert(grid.frame[0].begin(), grid.factors_of({axis}).front());
  return grid;
}

Value read_concat(const Node& node) {
  const Value& first = node.input(0);
  const int axis = node.axis(node.integer("axis", 0), first.rank());
  Dims dims = first.dims;
  for (int index = 1; index < std::ssize(node.inputs); ++index) {
    const Value& part = node.input(index);
    Dims expected = dims;
    if (part.rank() == first.rank()) expected[axis] = part.dims[axis];
    if (part.dims != expected)
      fail("it cannot join {} and {}", text_of(first.dims), text_of(part.dims));
    dims[axis] += part.dims[axis];
    count_of(dims);
  }
  if (std::ranges::all_of(node.inputs,
                          [](const auto& part) { return part->constant != nullptr; })) {
    return join_constants(node, dims, axis);
  }
  Builder& builder = node.builder;
  std::vector<Value> parts;
  for (const std::optional<Value>& part : node.inputs) {
    if (part.value().size() > 0) parts.push_back(part.value());
  }
  const Value& largest = *std::ranges::max_element(
      parts, {}, [](const Value& part) { return part.constant ? 0 : part.size(); });
  const std::optional<Frame> adjoining = frame_over_pixels(builder, largest, dims, axis);
  const bool stacks = largest.dims[axis] == 1 && dims[axis] == std::ssize(parts);
  const Grid grid =
      stacks ? stacking_grid(builder, largest, axis)
             : Grid::plain(dims, adjoining.value_or(builder.frame_with_channels(largest, {axis})));
  const Frame& frame = grid.frame;
  if (const std::optional<Value> whole = as_one_view(parts, dims, axis)) parts = {*whole};
  ValueId joined = builder.place(grid.refined(parts.front()), frame);
  for (const Value& part : std::span(parts).subspan(1)) {
    const ValueId next = builder.place(grid.refined(part), frame);
    joined = adjoining ? builder.emit(Adjoin{frame[1] == Axes{axis}}, {joined, next})
                       : builder.join(joined, next);
  }
  return Builder::lift(joined, grid.refined(dims), frame).reshaped(dims);
}

Pad::Mode pad_mode_of(const Node& node) {
  const std::string mode = node.text("mode", "constant");
  if (mode == "constant") return Pad::Mode::constant;
  if (mode == "edge") return Pad::Mode::edge;
  if (mode == "reflect") return Pad::Mode::reflect;
  if (mode != "wrap") fail("the mode {} is not supported", excerpt(mode));
  return Pad::Mode::wrap;
}

Value read_pad(const Node& node) {
  Value value = node.variable(0);
  const std::vector<int> amounts = node.required_list("pads", 1);
  const Axes axes = node.list("axes", 3).value_or(all_axes(value.rank()));
  if (amounts.size() != 2 * axes.size())
    fail("it has {} pads for {} axes", amounts.size(), axes.size());

  std::vector<int> before(value.rank());
  std::vector<int> after(value.rank());
  Dims dims = value.dims;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const int first = amounts[index];
    const int last = amounts[index + axes.size()];
    if (first == 0 && last == 0) continue;
    const int axis = node.axis(axes[index], value.rank());
    const int kept = saturated(0.0 + value.dims[axis] + std::min(first, 0) + std::min(last, 0));
    if (kept < 1) fail("it crops all of axis {}", axis);
    if (kept < value.dims[axis])
      value = node.builder.walked(value, axis, std::max(-first, 0), {{kept, 1}});
    before[axis] = std::max(first, 0);
    after[axis] = std::max(last, 0);
    dims[axis] = saturated(0.0 + kept + before[axis] + after[axis]);
  }
  if (dims == value.dims) return value;

  count_of(dims);
  const Frame frame = node.builder.frame_for(value, long_axes(dims));
  if (frame[0].size() > 1) fail("at most three axes may be longer than 1");
  Pad pad{.mode = pad_mode_of(node),
          .value = static_cast<float>(node.scalar(2, node.real("value", 0)))};
  for (std::size_t slot = 0; slot < frame.size(); ++slot) {
    if (frame[slot].empty()) continue;
    pad.before[slot] = before[frame[slot].front()];
    pad.after[slot] = after[frame[slot].front()];
  }
  return Builder::lift(node.builder.emit(pad, {node.builder.place(value, frame)}), dims, frame);
}

BatchFound through_transpose(const BatchStep& step) {
  BatchFound place = first_alone(step);
  if (!place) return {};
  const Axes axes = all_axes(rank_of(step.output));
  const Axes order = step.single.list("perm").value_or(Axes(axes.rbegin(), axes.rend()));
  place->axis = static_cast<int>(std::ranges::find(order, place->axis) - order.begin());
  return place;
}

BatchFound through_expand(const BatchStep& step) {
  const BatchFound place = first_beside_sizes(step) ? through_operands(step, {0}) : BatchFound();
  const Dims after = broadcast(step.trial.input(0).dims, step.trial.required_list("sizes", 1));
  return place && after == in_trial_batch(step.output, *place) ? place : BatchFound();
}

BatchFound through_slice(const BatchStep& step) {
  const BatchFound place = first_beside_sizes(step);
  if (!place) return {};
  const auto cuts_of = [&](const Node& node) {
    const std::vector<int> starts = node.required_list("starts", 1);
    const std::vector<int> ends = node.required_list("ends", 2);
    const Axes axes = node.list("axes", 3).value_or(all_axes(rank_of(starts)));
    const std::vector<int> steps = node.list("steps", 4).value_or(std::vector(starts.size(), 1));
    if (std::min({starts.size(), ends.size(), steps.size()}) < axes.size())
      fail("its lists do not go together");
    std::map<int, std::array<int, 3>> cuts;
    for (std::size_t at = 0; at < axes.size(); ++at) {
      const int axis = node.axis(axes[at], rank_of(step.output));
      const int size = node.input(0).dims[axis];
      // A fixed end past the trial's batch still cuts a larger one, unless no batch reaches it.
      constexpr int endless = 1'000'000'000;
      const bool may_cut = axis == place->axis && ends[at] < endless;
      const std::array cut{starts[at], may_cut ? ends[at] : std::min(ends[at], size), steps[at]};
      if (cut != std::array{0, size, 1}) cuts[axis] = cut;
    }
    return cuts;
  };
  const auto cuts = cuts_of(step.single);
  return !cuts.contains(place->axis) && cuts == cuts_of(step.trial) ? place : BatchFound();
}

}  // namespace

Operators movement_operators() {
  return {{"Concat", {one_output(read_concat), through_concat<0, 1>, Typing::chooses, vary_concat}},
          {"DepthToSpace", {one_output(read_depth_to_space), on_first_axis}},
          {"Expand", {one_output(read_expand), through_expand, Typing::as_input, vary_expand}},
          {"Flatten", {one_output(read_flatten), through_reshape}},
          {"Pad", {folding(one_output(read_pad)), through_growth, Typing::chooses, vary_pad}},
          {"Reshape", {one_output(read_reshape), through_reshape, Typing::as_input, vary_reshape}},
          {"Slice", {one_output(read_slice), through_slice, Typing::as_input, vary_slice}},
          {"SpaceToDepth", {one_output(read_space_to_depth), on_first_axis}},
          {"Split", {read_split, beside_axis<0>}},
          {"Squeeze", {one_output(read_squeeze), through_reshape}},
          {"Tile", {one_output(read_tile), through_growth}},
          {"Transpose", {one_output(read_transpose), through_transpose}},
          {"Unsqueeze", {one_output(read_unsqueeze), through_reshape}}};
}

}  // namespace cnn::importer
