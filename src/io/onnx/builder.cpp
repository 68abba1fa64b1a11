#include "io/onnx/builder.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "graph/elementwise.hpp"
#include "graph/exactness.hpp"
#include "graph/limits.hpp"
#include "graph/rewrite.hpp"

namespace cnn::importer {
namespace {

Axes order_of(const Frame& frame) {
  Axes order;
  order.reserve(frame[0].size() + frame[1].size() + frame[2].size());
  for (const Axes& axes : frame) order.insert(order.end(), axes.begin(), axes.end());
  return order;
}

View chained(const std::vector<std::vector<View::Axis>>& parts, const Axes& order, int offset) {
  View view{.offset = offset};
  view.axes.reserve(order.size());
  for (const int axis : order)
    view.axes.insert(view.axes.end(), parts[axis].begin(), parts[axis].end());
  return view.simplified();
}

/// The last of `axes` as columns, or more of them if the others would make too many rows.
Frame over_pixels(const Dims& dims, const Axes& channels, const Axes& axes) {
  Frame frame{channels, axes};
  while (!frame[1].empty() && (frame[2].empty() || shape_in(dims, frame).height > limits::side)) {
    frame[2].insert(frame[2].begin(), frame[1].back());
    frame[1].pop_back();
  }
  return frame;
}

/// The channels of both as one slice, if the second starts where the first ends.
std::optional<Rearrange> adjacent_runs(const Rearrange& front, const Rearrange& back) {
  const auto run = [](const Shape& shape, int offset) {
    return View{View::whole(shape.size()).axes, offset};
  };
  const int start = front.view.offset;
  const int middle = start + static_cast<int>(front.shape.size());
  if (front.view != run(front.shape, start) || back.view != run(back.shape, middle) ||
      front.shape.height != back.shape.height || front.shape.width != back.shape.width)
    return {};
  Shape shape = front.shape;
  shape.channels += back.shape.channels;
  return Rearrange{shape, run(shape, start)};
}

/// Booleans and bytes lie among real numbers as they are, and every precision holds them.
bool holds_bytes(const Value& constant) {
  for (int at = 0, count = constant.size(); at < count; ++at) {
    if (constant.at(at) < 0 || constant.at(at) > 255) return false;
  }
  return true;
}

}  // namespace

Dims broadcast(Dims left, Dims right) {
  if (left.size() < right.size()) std::swap(left, right);
  Dims dims = left;
  auto size = dims.end() - std::ssize(right);
  for (const int other : right) {
    if (*size == 1) *size = other;
    if (other != 1 && other != *size) {
      fail("the shapes {} and {} do not broadcast", text_of(left), text_of(right));
    }
    ++size;
  }
  count_of(dims);
  return dims;
}

std::string Builder::fresh_name() {
  std::string name = node_name_;
  while (!names_.try_emplace(name, 1).second)
    name = fmt::format("{}#{}", node_name_, ++names_[node_name_]);
  return name;
}

ValueId Builder::emit(Operation operation, std::vector<ValueId> inputs, Range clamp) {
  return graph_->append({fresh_name(), std::move(operation), std::move(inputs), clamp});
}

Value Builder::map(const Value& value, Operation operation, Range clamp) {
  const bool is_part = std::cmp_less(value.size(), graph_->shape_of(value.stored).size());
  Value result = value;
  if (is_part) {
    const Grid grid = grid_for(value, value.dims);
    const Value fine = grid.refined(value);
    result = lift(place(fine, grid.frame), fine.dims, grid.frame).reshaped(value.dims);
  }
  result.stored = emit(std::move(operation), {result.stored}, clamp);
  return result;
}

Value Builder::along(const Value& value, const Axes& axes, Operation operation, const Dims& dims) {
  Grid grid = grid_for(value, value.dims);
  if (grid.has_as_channels(axes)) {
    grid.frame[0] = grid.factors_of(axes);
  } else {
    grid = Grid::plain(value.dims, frame_with_channels(value, axes));
  }
  const ValueId output = emit(std::move(operation), {place(grid.refined(value), grid.frame)});
  return lift(output, grid.refined(dims), grid.frame).reshaped(dims);
}

ValueId Builder::join(ValueId first, ValueId second) {
  const Rearrange* front = rearrangement(first);
  const Rearrange* back = rearrangement(second);
  if (front != nullptr && back != nullptr &&
      graph_->layer_of(first).inputs == graph_->layer_of(second).inputs) {
    if (const std::optional<Rearrange> both = adjacent_runs(*front, *back))
      return rearranged(graph_->layer_of(first).inputs.front(), *both);
  }
  ValueId& joined = joins_[{first, second}];
  if (joined == 0) joined = emit(Concat{}, {first, second});
  return joined;
}

// A product with the reciprocal can join weights or attention. Only the whole graph shows whether
// its last bit matters.
void Builder::divide_last() {
  Parameters& weights = std::get<Scale>(graph_->layers.back().operation).weights;
  const auto is_power_of_two = [](float divisor) {
    return std::abs(divisor) == std::scalbn(1.F, std::ilogb(divisor));
  };
  if (!std::ranges::all_of(*weights, is_power_of_two)) divisors_[graph_->last()] = weights;
  weights = remembered(graph_->memo, Memo::Key("reciprocals").of(weights), [&] {
    std::vector<float> reciprocals = *weights;
    for (float& value : reciprocals) value = 1 / value;
    return reciprocals;
  });
}

Graph Builder::finished() const {
  // An output may meet a Floor in the caller's hands.
  const std::vector<Stake> stakes = stakes_of(*graph_, Stake::pole);
  const auto divide = [&](ValueId value, Layer& layer, Graph& made) -> std::optional<ValueId> {
    if (stakes[value] == Stake::none || !divisors_.contains(value)) return {};
    const Literal divisors{std::get<Scale>(layer.operation).shape, divisors_.at(value)};
    layer.inputs.push_back(made.append({layer.name + "/divisor", divisors, {0}}));
    layer.operation = Arithmetic{Arithmetic::Kind::divide};
    return {};
  };
  return rewritten(*graph_, divide).graph;
}

const Layer* Builder::made_by(const Value& value, Activation::Kind kind) const {
  if (value.constant || graph_->is_input(value.stored)) return nullptr;
  const Layer& layer = graph_->layer_of(value.stored);
  return as_activation(layer, kind) != nullptr && layer.clamp == Range{} ? &layer : nullptr;
}

const Rearrange* Builder::rearrangement(ValueId value) const {
  return graph_->is_input(value) ? nullptr
                                 : std::get_if<Rearrange>(&graph_->layer_of(value).operation);
}

ValueId Builder::rearranged(ValueId stored, const Rearrange& wanted) {
  if (wanted.shape == graph_->shape_of(stored) && wanted.view == View::whole(wanted.shape.size()))
    return stored;
  const auto& [channels, height, width] = wanted.shape;
  std::vector key{stored, channels, height, width, wanted.view.offset};
  for (const auto [size, stride] : wanted.view.axes) key.insert(key.end(), {size, stride});
  ValueId& made = rearrangements_[key];
  if (made == 0) made = emit(wanted, {stored});
  return made;
}

Value Builder::compacted(const Value& value) {
  if (!value.constant) return {value.dims, View::whole(value.size()), place_flat(value)};
  return budget_->once(key_of("compacted", {&value}), [&] {
    return budget_->constant(value.dims, value.is_integral(), [&](int at) { return value.at(at); });
  });
}

Builder::Parts Builder::parts_of(Value& value) {
  if (!value.view.split(value.dims)) value = compacted(value);
  return value.view.split(value.dims).value();
}

Value Builder::transposed(const Value& value, const Axes& order) {
  Value result = value;
  if (!std::ranges::is_sorted(order)) {
    const Parts parts = parts_of(result);
    result.view = chained(parts, order, result.view.offset);
  }
  result.dims.clear();
  for (const int axis : order) result.dims.push_back(value.dims[axis]);
  return result;
}

Value Builder::walked(const Value& value, int axis, int start,
                      const std::vector<View::Axis>& loops) {
  Value result = value;
  if (const auto parts = value.view.split(value.dims); !parts || (*parts)[axis].size() > 1) {
    // Whole turns of an axis's outer loop are still a view, as the halves of shuffled channels are.
    const int turn = parts ? value.dims[axis] / (*parts)[axis].front().size : 1;
    if (turn > 1 && loops.size() == 1 && loops[0].stride == 1 && loops[0].size > 0 &&
        start % turn == 0 && loops[0].size % turn == 0) {
      Dims dims = value.dims;
      dims[axis] /= turn;
      dims.insert(dims.begin() + axis + 1, turn);
      Dims sliced = value.dims;
      sliced[axis] = loops[0].size;
      return walked(value.reshaped(dims), axis, start / turn, {{loops[0].size / turn, 1}})
          .reshaped(sliced);
    }
    result = compacted(value);
  }
  Parts parts = parts_of(result);
  const int stride = parts[axis].empty() ? 0 : parts[axis].front().stride;
  parts[axis].clear();
  Dims sizes;
  for (const auto [size, step] : loops) {
    parts[axis].push_back({size, size > 1 ? step * stride : 0});
    sizes.push_back(size);
  }
  result.dims.insert(result.dims.erase(result.dims.begin() + axis), sizes.begin(), sizes.end());
  count_of(result.dims);

  View view{.offset = result.view.offset + start * stride};
  for (const auto& part : parts) view.axes.insert(view.axes.end(), part.begin(), part.end());
  result.view = view.simplified();
  return result;
}

Value Builder::expanded(const Value& value, const Dims& dims) {
  Dims aligned = value.dims;
  aligned.insert(aligned.begin(), dims.size() - aligned.size(), 1);
  Value result = value.reshaped(aligned);
  if (result.size() == 1) {
    result.dims = dims;
    result.view = View{{{count_of(dims), 0}}, value.view.offset}.simplified();
    return result;
  }
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (aligned[axis] != dims[axis]) result = walked(result, axis, 0, {{dims[axis], 0}});
  }
  return result;
}

Value Builder::arranged(const Value& value, const Frame& frame) {
  const Shape shape = shape_in(value.dims, frame);
  return transposed(value, order_of(frame)).reshaped({shape.channels, shape.height, shape.width});
}

bool Builder::lies_in(const Value& value, const Frame& frame) const {
  const auto parts = value.view.split(value.dims);
  return parts && !value.constant &&
         shape_in(value.dims, frame) == graph_->shape_of(value.stored) &&
         chained(*parts, order_of(frame), value.view.offset) == View::whole(value.size());
}

Frame Builder::frame_for(const Value& value, const Axes& axes) const {
  if (axes.size() > 3) {
    return {Axes(axes.begin(), axes.end() - 2), Axes{axes.end()[-2]}, Axes{axes.back()}};
  }
  const auto frame_of = [&](const std::array<int, 3>& slots) {
    Frame frame;
    for (std::size_t index = 0; index < axes.size(); ++index) frame[slots[index]] = {axes[index]};
    return frame;
  };
  std::array slots{0, 1, 2};
  while (!lies_in(value, frame_of(slots)) && std::ranges::next_permutation(slots).found) {
  }
  return frame_of(slots);
}

Frame Builder::frame_with_channels(const Value& value, const Axes& channels) const {
  Axes others = long_axes(value.dims);
  std::erase_if(others, [&](int axis) { return std::ranges::count(channels, axis) != 0; });
  Frame usual = over_pixels(value.dims, channels, others);
  const Frame turned{usual[0], usual[2], usual[1]};
  return lies_in(value, turned) ? turned : usual;
}

Grid Builder::grid_for(const Value& value, const Dims& dims) const {
  const std::optional<Grid> grid = Grid::following(value, graph_->shape_of(value.stored), dims);
  return grid ? *grid : Grid::plain(dims, frame_for(value, long_axes(dims)));
}

ValueId Builder::place(const Value& value, const Frame& frame) {
  if (lies_in(value, frame)) return value.stored;
  const Value moved = arranged(value, frame);
  const Shape shape = shape_in(value.dims, frame);
  if (!value.constant) return rearranged(moved.stored, {shape, moved.view});
  // Each costs a launch. With open sizes, two numbers may be equal at some sizes only.
  if (!value.is_integral() || value.size() > 1 || graph_->memo) return literal(moved, shape);
  ValueId& made = whole_numbers_[static_cast<int>(moved.at(0))];
  if (made == 0) made = literal(moved, shape);
  return made;
}

ValueId Builder::literal(const Value& constant, const Shape& shape) {
  if (constant.is_integral() && !*remembered(graph_->memo, key_of("holds bytes", {&constant}),
                                             [&] { return holds_bytes(constant); })) {
    budget_->spend(constant.size());
    const auto numbers = [&] {
      std::vector<int> all(constant.size());
      for (int at = 0; at < std::ssize(all); ++at) all[at] = static_cast<int>(constant.at(at));
      return all;
    };
    return emit(
        IntegerLiteral{shape, remembered(graph_->memo, key_of("integers", {&constant}), numbers)},
        {0});
  }
  return emit(Literal{shape, budget_->parameters(constant)}, {0});
}

ValueId Builder::place_flat(const Value& value) {
  if (value.view == View::whole(graph_->shape_of(value.stored).size())) return value.stored;
  return rearranged(value.stored, {{value.size(), 1, 1}, value.view});
}

Value Builder::lift(ValueId stored, const Dims& dims, const Frame& frame) {
  View view{std::vector<View::Axis>(dims.size())};
  int stride = count_of(dims);
  for (const int axis : order_of(frame)) {
    stride /= dims[axis];
    view.axes[axis] = {dims[axis], stride};
  }
  return {dims, view.simplified(), stored};
}

}  // namespace cnn::importer
