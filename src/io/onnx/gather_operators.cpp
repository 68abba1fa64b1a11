// Operators that pick values by indices. Constant ones, with which PyTorch writes adaptive pooling,
// seldom need more than a view.

#include "core/fail.hpp"
#include "io/onnx/indexing.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

/// The walk that visits `indices`, if they are evenly spaced along each of their axes.
std::optional<View> as_walk(const Value& indices) {
  const auto index_at = [&](int at) { return static_cast<int>(indices.at(at)); };
  const int count = indices.size();
  View walk{.offset = index_at(0)};
  int inner = count;
  for (const int size : indices.dims) {
    inner /= size;
    walk.axes.push_back({size, size > 1 ? index_at(inner) - walk.offset : 0});
  }
  for (int at = 0; at < count; ++at) {
    if (walk.index_at(at) != index_at(at)) return std::nullopt;
  }
  return walk;
}

/// For any other indices. The axis stays one.
Value picked_one_by_one(const Node& node, const Value& value, int axis, const Value& indices) {
  Dims dims = value.dims;
  dims[axis] = indices.size();
  return node.builder.along(value, {axis}, Pick{indices.integers()}, dims);
}

/// Replaces `axis` by the axes of `indices`, which are in range.
Value picked(const Node& node, const Value& value, int axis, const Value& indices) {
  Dims dims = value.dims;
  dims.insert(dims.erase(dims.begin() + axis), indices.dims.begin(), indices.dims.end());
  const int count = indices.size();
  if (value.constant) {
    const int inner = count_between(value.dims, axis + 1, value.rank());
    return node.computed(dims, value.is_integral(), [&](int at) {
      const auto index = static_cast<int>(indices.at(at / inner % count));
      return value.at((at / inner / count * value.dims[axis] + index) * inner + at % inner);
    });
  }
  if (count == 0) return node.computed(dims, value.is_integral(), {});
  const std::optional<View> walk = as_walk(indices);
  return walk ? node.builder.walked(value, axis, walk->offset, walk->axes)
              : picked_one_by_one(node, value, axis, indices).reshaped(dims);
}

Value read_gather(const Node& node) {
  const Value& value = node.input(0);
  const Value& numbers = node.input(1);
  const int axis = node.axis(node.integer("axis", 0), value.rank());
  if (!numbers.constant) return gathered(node, value, axis, numbers);
  return picked(node, value, axis, node.computed(numbers.dims, true, [&](int at) {
    return checked_index(numbers.at(at), value.dims[axis]);
  }));
}

Value read_gather_elements(const Node& node) {
  const Value& value = node.input(0);
  return gathered_elements(node, value, node.axis(node.integer("axis", 0), value.rank()),
                           node.input(1));
}

Value read_computed_slices(const Node& node) {
  return gathered_slices(node, node.input(0), node.integer("batch_dims", 0), node.input(1));
}

Value read_gather_nd(const Node& node) {
  const Value& value = node.input(0);
  const Value& tuples = node.input(1);
  if (!tuples.constant || node.integer("batch_dims", 0) != 0)
    return folding(one_output(read_computed_slices))(node).front();
  const int depth = tuples.rank() > 0 ? tuples.dims.back() : 0;
  if (depth < 1 || depth > value.rank()) fail("it needs indices into 1 to {} axes", value.rank());

  const Value indices =
      node.computed({tuples.dims.begin(), tuples.dims.end() - 1}, true, [&](int at) {
        int index = 0;
        for (int axis = 0; axis < depth; ++axis) {
          index = index * value.dims[axis] +
                  checked_index(tuples.at(at * depth + axis), value.dims[axis]);
        }
        return index;
      });
  Dims merged(value.dims.begin() + depth - 1, value.dims.end());
  merged[0] = count_between(value.dims, 0, depth);
  return picked(node, value.reshaped(merged), 0, indices);
}

/// Along the batch's own axis, each image must pick from itself what it would pick alone. PyTorch
/// spells as_strided() so.
BatchFound through_own_indices(const BatchStep& step, BatchPlace place) {
  const Value& single = step.single.constant(1);
  const Value& trial = step.trial.constant(1);
  if (single.rank() == 0 || trial.dims != in_trial_batch(single.dims, {})) return {};
  const int length = step.dims_of(0)[place.axis];
  for (int at = 0, count = single.size(); at < trial_batch * count; ++at) {
    const int own = checked_index(single.at(at % count), length);
    const int wanted = (own / place.run * trial_batch + at / count) * place.run + own % place.run;
    if (checked_index(trial.at(at), trial_batch * length) != wanted) return {};
  }
  return BatchPlace{place.axis, single.dims.front()};
}

/// Each image's indices pick from what all share.
BatchFound through_table(const BatchStep& step, int first_axis, int index_axes) {
  BatchFound place = common_place(step, {1});
  if (!place || place->axis >= index_axes) return {};
  place->axis += first_axis;
  return place;
}

BatchFound through_gather(const BatchStep& step) {
  if (step.inputs[0].is_shared())
    return through_table(step, named_axis(step, 0), rank_of(step.dims_of(1)));
  if (const BatchFound own = first_beside_sizes(step); own && own->axis == named_axis(step, 0))
    return through_own_indices(step, *own);
  BatchFound place = beside_axis<0>(step);
  if (place && place->axis > named_axis(step, 0)) place->axis += rank_of(step.dims_of(1)) - 1;
  return place;
}

BatchFound through_gather_elements(const BatchStep& step) {
  const int axis = named_axis(step, 0);
  if (step.inputs[0].is_shared()) {
    const BatchFound place = common_place(step, {1});
    return place && place->axis == axis ? place : BatchFound();
  }
  const BatchFound place = keeping_length(step, common_place(step, {0, 1}));
  return place && place->axis != axis ? place : BatchFound();
}

BatchFound through_gather_nd(const BatchStep& step) {
  if (const int shared = step.single.integer("batch_dims", 0); shared > 0) {
    const BatchFound place = common_place(step, {0, 1});
    return place && place->axis < shared ? place : BatchFound();
  }
  if (step.inputs[0].is_shared()) return through_table(step, 0, rank_of(step.dims_of(1)) - 1);
  BatchFound place = first_alone(step);
  if (!place || place->axis < step.dims_of(1).back()) return {};
  place->axis += rank_of(step.output) - rank_of(step.dims_of(0));
  return place;
}

}  // namespace

Operators gather_operators() {
  return {{"Gather", {one_output(read_gather), through_gather, Typing::as_input, vary_gather}},
          {"GatherElements",
           {folding(one_output(read_gather_elements)), through_gather_elements, Typing::as_input,
            vary_gather_elements}},
          {"GatherND",
           {one_output(read_gather_nd), through_gather_nd, Typing::as_input, vary_gather_nd}}};
}

}  // namespace cnn::importer
