#include "io/onnx/indexing.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "io/file/text.hpp"
#include "io/onnx/integers.hpp"

namespace cnn::importer {
namespace {

using Loops = std::vector<View::Axis>;

/// A tensor whose view has one loop for each axis.
struct Strided {
  ValueId stored = 0;
  View view;

  [[nodiscard]] Loops between(int first, int last) const {
    return {view.axes.begin() + first, view.axes.begin() + last};
  }
  [[nodiscard]] Loops from(int first) const {
    return between(first, static_cast<int>(view.axes.size()));
  }
  [[nodiscard]] View walk(std::initializer_list<Loops> parts) const {
    View made{.offset = view.offset};
    for (const Loops& part : parts) made.axes.insert(made.axes.end(), part.begin(), part.end());
    return made.simplified();
  }
};

Strided in_c_order(ValueId stored, const Dims& dims) {
  Strided made{stored};
  for (int stride = count_of(dims); const int size : dims)
    made.view.axes.push_back({size, stride /= size});
  return made;
}

/// With `whole`, its view visits all of the graph's value once.
Strided strided(Builder& builder, const Value& value, bool whole = false) {
  if (value.size() == 0) fail("one of its inputs is empty");
  const auto parts = value.view.split(value.dims);
  if (value.constant || !parts ||
      std::ranges::any_of(*parts, [](const Loops& loops) { return loops.size() > 1; }) ||
      (whole && !value.view.covers(builder.graph().shape_of(value.stored).size())))
    return in_c_order(as_channels(builder, value), value.dims);
  Strided made{value.stored, {.offset = value.view.offset}};
  for (const Loops& loops : *parts)
    made.view.axes.push_back(loops.empty() ? View::Axis{1, 0} : loops.front());
  return made;
}

Strided strided_indices(Builder& builder, const Value& indices) {
  if (!indices.is_integral()) fail("its indices are not integers");
  return strided(builder, indices);
}

/// A constant of real numbers is a table of the layer's own, and takes no copy for each image.
bool is_table(const Value& data) {
  return data.constant && is_real_type(type_of(data)) && data.size() > 0;
}

Strided strided_source(Builder& builder, const Value& data) {
  require_known(data);
  return is_table(data) ? in_c_order(0, data.dims) : strided(builder, data);
}

Loops standing_still(const Dims& dims, int first, int last) {
  return {{count_between(dims, first, last), 0}};
}

/// Rows of a few numbers, such as boxes, stay rows, so that they can be joined however many they
/// are.
Shape shape_holding(const Dims& dims) {
  constexpr int padded_channels = 16;
  const Axes axes = long_axes(dims);
  const int size = count_of(dims);
  const int last = axes.empty() ? 1 : dims[axes.back()];
  return size / last < padded_channels || last > limits::side ? Shape{size, 1, 1}
                                                              : Shape{size / last, 1, last};
}

Value emit_gather(const Node& node, const Value& data, const Strided& source,
                  const Strided& indices, Indexing places, const Dims& dims) {
  Gather gather{shape_holding(dims), std::move(places)};
  std::vector inputs{indices.stored, source.stored};
  if (is_table(data)) {
    gather.table = data.size();
    gather.weights = node.builder.budget().parameters(data);
    inputs.pop_back();
  }
  return with_type({dims, View::whole(count_of(dims)), node.builder.emit(gather, inputs)},
                   type_of(data));
}

Indexing element_places(const Strided& data, const Dims& dims, int axis, const Strided& indices) {
  if (indices.view.axes.size() != dims.size())
    fail("its indices and its data have different numbers of axes");
  Loops starts = data.view.axes;
  for (int own = 0; own < std::ssize(dims); ++own) {
    const int size = indices.view.axes[own].size;
    if (own != axis && size > dims[own])
      fail("its indices are longer than its data along axis {}", own);
    starts[own] = {size, own == axis ? 0 : starts[own].stride};
  }
  return {data.walk({starts}), indices.view.simplified(), data.between(axis, axis + 1)};
}

/// Of all the slices that the tuples name.
Dims dims_of_slices(const Dims& data, int shared, const Dims& tuples) {
  const int depth = tuples.empty() ? 0 : tuples.back();
  if (shared < 0 || shared >= std::ssize(tuples) || depth < 1 ||
      shared + depth > std::ssize(data) ||
      !std::equal(tuples.begin(), tuples.begin() + shared, data.begin()))
    fail("{} are not indices into {}", text_of(tuples), text_of(data));
  Dims dims(tuples.begin(), tuples.end() - 1);
  dims.insert(dims.end(), data.begin() + shared + depth, data.end());
  return dims;
}

Indexing slice_places(const Strided& data, int shared, const Strided& tuples, const Dims& dims) {
  const int last = static_cast<int>(tuples.view.axes.size()) - 1;
  const auto [depth, next_index] = tuples.view.axes.back();
  return {data.walk({data.between(0, shared), standing_still(dims, shared, last),
                     data.from(shared + depth)}),
          tuples.walk(
              {tuples.between(0, last), standing_still(dims, last, static_cast<int>(dims.size()))}),
          data.between(shared, shared + depth), next_index};
}

Strided strided_target(const Node& node, const Value& data) {
  require_known(data);
  Strided target = strided(node.builder, data, true);
  if (is_integer_type(type_of(data))) {
    const int size = static_cast<int>(node.builder.graph().shape_of(target.stored).size());
    target.stored = stored_as_integers(node, {{size}, View::whole(size), target.stored}).stored;
  }
  return target;
}

Value emit_scatter(const Node& node, const Value& data, const Strided& target,
                   const Strided& indices, const Value& updates, Scatter scatter) {
  const int type = type_of(data);
  require_known(updates);
  const Strided source =
      strided(node.builder, is_integer_type(type) ? stored_as_integers(node, updates) : updates);
  scatter.updates = source.view.simplified();
  scatter.count = updates.size();
  scatter.checked = !is_integer_type(type) || passes_int32(type);
  // For booleans, a sum is true if any term is.
  if (type == onnx_type::boolean && scatter.join <= Join::multiply)
    scatter.join = scatter.join == Join::add ? Join::max : Join::min;
  const Value result{data.dims, target.view.simplified(),
                     node.builder.emit(scatter, {indices.stored, target.stored, source.stored})};
  const bool may_grow = is_integer_type(type) && scatter.join <= Join::multiply;
  return with_type(may_grow ? wrapped(node, result, type) : result, type);
}

}  // namespace

Value gathered(const Node& node, const Value& data, int axis, const Value& indices) {
  Dims dims = data.dims;
  dims.insert(dims.erase(dims.begin() + axis), indices.dims.begin(), indices.dims.end());
  if (count_of(dims) == 0)
    return with_type(node.computed(dims, data.is_integral(), {}), type_of(data));
  const Strided source = strided_source(node.builder, data);
  const Strided numbers = strided_indices(node.builder, indices);
  return emit_gather(
      node, data, source, numbers,
      {source.walk({source.between(0, axis), {{indices.size(), 0}}, source.from(axis + 1)}),
       numbers.walk({standing_still(data.dims, 0, axis), numbers.from(0),
                     standing_still(data.dims, axis + 1, data.rank())}),
       source.between(axis, axis + 1)},
      dims);
}

Value gathered_elements(const Node& node, const Value& data, int axis, const Value& indices) {
  const Strided source = strided_source(node.builder, data);
  const Strided numbers = strided_indices(node.builder, indices);
  return emit_gather(node, data, source, numbers, element_places(source, data.dims, axis, numbers),
                     indices.dims);
}

Value gathered_slices(const Node& node, const Value& data, int shared_axes, const Value& tuples) {
  const Dims dims = dims_of_slices(data.dims, shared_axes, tuples.dims);
  if (count_of(dims) == 0)
    return with_type(node.computed(dims, data.is_integral(), {}), type_of(data));
  const Strided source = strided_source(node.builder, data);
  const Strided numbers = strided_indices(node.builder, tuples);
  return emit_gather(node, data, source, numbers, slice_places(source, shared_axes, numbers, dims),
                     dims);
}

Value scattered_elements(const Node& node, const Value& data, int axis, const Value& indices,
                         const Value& updates, Scatter how) {
  if (updates.dims != indices.dims) fail("its updates do not match its indices");
  if (updates.size() == 0) return data;
  const Strided target = strided_target(node, data);
  const Strided numbers = strided_indices(node.builder, indices);
  how.places = element_places(target, data.dims, axis, numbers);
  return emit_scatter(node, data, target, numbers, updates, how);
}

Value scattered_slices(const Node& node, const Value& data, const Value& tuples,
                       const Value& updates, Scatter how) {
  const Dims dims = dims_of_slices(data.dims, 0, tuples.dims);
  if (updates.size() != count_of(dims)) fail("its updates do not match its indices");
  if (updates.size() == 0) return data;
  const Strided target = strided_target(node, data);
  const Strided numbers = strided_indices(node.builder, tuples);
  how.places = slice_places(target, 0, numbers, dims);
  return emit_scatter(node, data, target, numbers, updates, how);
}

Join join_of(const Node& node) {
  constexpr std::array names{"add", "mul", "max", "min", "none"};
  const std::string name = node.text("reduction", "none");
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) fail("the reduction {} is not supported", excerpt(name));
  return static_cast<Join>(found - names.begin());
}

ValueId as_channels(Builder& builder, const Value& value) {
  return builder.place(value.reshaped({value.size()}), {Axes{0}});
}

}  // namespace cnn::importer
