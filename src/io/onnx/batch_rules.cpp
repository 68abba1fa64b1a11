#include "io/onnx/batch_rules.hpp"

#include <algorithm>

namespace cnn::importer {

Dims in_trial_batch(Dims dims, BatchPlace place) {
  dims.at(place.axis) *= trial_batch;
  return dims;
}

void set_place(GraphOutput& output, BatchPlace place) {
  if (place.growth != 0)
    output.obstacle =
        fmt::format("its output {:.200} has indices that count across a batch", output.name);
  output.batch_axis = place.axis;
  output.batch_run = place.run * count_between(output.dims, place.axis + 1, rank_of(output.dims));
}

Value repeated(Builder& builder, const Value& single, BatchPlace place, int images) {
  const int run = place.run * count_between(single.dims, place.axis + 1, single.rank());
  const int turns = single.size() / std::max(run, 1);
  Dims dims = single.dims;
  dims.at(place.axis) *= images;
  return with_type(
      builder.expanded(single.reshaped({turns, 1, run}), {turns, images, run}).reshaped(dims),
      type_of(single));
}

bool repeats(const Value& whole, const Value& single, int run, int copies) {
  const int count = whole.size();
  if (count == 0) return true;
  if (const auto parts = single.view.split(std::array{single.size() / run, run});
      parts && whole.constant == single.constant) {
    View view{parts->front(), single.view.offset};
    view.axes.push_back({copies, 0});
    view.axes.insert(view.axes.end(), parts->back().begin(), parts->back().end());
    if (view.simplified() == whole.view) return true;
  }
  for (int at = 0; at < count; ++at) {
    if (whole.at(at) != single.at(at / run / copies * run + at % run)) return false;
  }
  return true;
}

BatchFound mixes_images(const BatchStep& /*step*/) { return {}; }

BatchFound first_beside_sizes(const BatchStep& step) {
  const bool alone = std::none_of(step.inputs.begin() + 1, step.inputs.end(),
                                  [](const BatchTrace& trace) { return trace.place.has_value(); });
  return alone ? step.inputs.front().place : BatchFound();
}

BatchFound first_alone(const BatchStep& step) {
  const bool alone =
      std::all_of(step.inputs.begin() + 1, step.inputs.end(), std::mem_fn(&BatchTrace::is_shared));
  return alone ? step.inputs.front().place : BatchFound();
}

BatchFound common_place(const BatchStep& step, std::initializer_list<int> inputs) {
  const BatchFound place = step.inputs.at(*inputs.begin()).place;
  for (int index = 0; index < std::ssize(step.inputs); ++index) {
    const BatchTrace& trace = step.inputs[index];
    if (std::ranges::count(inputs, index) > 0 ? trace.place != place : !trace.is_shared())
      return {};
  }
  return place;
}

BatchFound on_first_axis(const BatchStep& step) {
  const BatchFound place = first_alone(step);
  return place && place->axis == 0 ? place : BatchFound();
}

int named_axis(const BatchStep& step, int usual) {
  return step.single.axis(step.single.integer("axis", usual), rank_of(step.dims_of(0)));
}

BatchFound beside_named_axis(const BatchStep& step, int usual) {
  const BatchFound place = first_alone(step);
  return place && place->axis != named_axis(step, usual) ? place : BatchFound();
}

BatchFound before_named_axis(const BatchStep& step, int usual) {
  const BatchFound place = first_alone(step);
  return place && place->axis < named_axis(step, usual) ? place : BatchFound();
}

BatchFound without_axes(const BatchStep& step, const Axes& axes) {
  BatchFound place = first_alone(step);
  if (!place || std::ranges::count(axes, place->axis) != 0) return {};
  if (rank_of(step.output) == rank_of(step.dims_of(0))) return place;
  const int axis = place->axis;
  place->axis -= static_cast<int>(std::ranges::count_if(axes, [&](int at) { return at < axis; }));
  return place;
}

BatchFound through_operands(const BatchStep& step, const std::vector<int>& operands) {
  BatchFound common;
  for (const int index : operands) {
    const auto& [place, constant] = step.inputs[index];
    if (constant && !place) return {};
    if (!place) continue;
    const Dims& dims = step.dims_of(index);
    const BatchPlace own{place->axis + rank_of(step.output) - rank_of(dims), place->run};
    if (own.axis < 0 || dims[place->axis] != step.output[own.axis] || common.value_or(own) != own)
      return {};
    common = own;
  }
  for (const int index : operands) {
    if (!common || step.inputs[index].place || !step.single.has(index)) continue;
    const Dims& dims = step.dims_of(index);
    const int axis = common->axis - rank_of(step.output) + rank_of(dims);
    if (axis >= 0 && dims[axis] != 1) return {};
  }
  return common;
}

BatchFound through_broadcast(const BatchStep& step) {
  return through_operands(step, all_axes(static_cast<int>(step.inputs.size())));
}

BatchFound through_product_with(const BatchStep& step, int right) {
  const int left_rank = rank_of(step.dims_of(0));
  const int right_rank = rank_of(step.dims_of(right));
  if (right_rank <= 2 && !step.inputs[right].place) {
    const BatchFound place = first_alone(step);
    return place && place->axis < left_rank - 1 ? place : BatchFound();
  }
  if (left_rank < 2 || right_rank < 2) return {};
  const BatchFound place = through_operands(step, {0, right});
  return place && place->axis < rank_of(step.output) - 2 ? place : BatchFound();
}

BatchFound through_gemm(const BatchStep& step) {
  const BatchFound place = first_alone(step);
  if (!place || place->axis != step.single.integer("transA", 0)) return {};
  return BatchPlace{0, place->run};
}

BatchFound through_join(const BatchStep& step, std::size_t first, std::size_t stride) {
  const BatchFound place = step.inputs.at(first).place;
  for (std::size_t index = first; index < step.inputs.size(); index += stride) {
    if (step.inputs[index].place != place) return {};
  }
  const int axis = step.single.axis(step.single.integer("axis", 0), rank_of(step.output));
  return place && place->axis != axis ? place : BatchFound();
}

BatchFound through_reshape(const BatchStep& step) {
  const BatchFound place = first_beside_sizes(step);
  if (!place) return {};
  const Dims& before = step.dims_of(0);
  const int run = place->run * count_between(before, place->axis + 1, rank_of(before));
  const Dims after = step.evaluate(step.trial).front().dims;
  for (int axis = 0; axis < rank_of(step.output); ++axis) {
    const int stride = count_between(step.output, axis + 1, rank_of(step.output));
    const BatchPlace found{axis, run / stride};
    if (after == in_trial_batch(step.output, found) && run % stride == 0 &&
        step.output[axis] % found.run == 0) {
      return found;
    }
  }
  return {};
}

BatchFound keeping_length(const BatchStep& step, BatchFound place) {
  return place && step.dims_of(0)[place->axis] == step.output[place->axis] ? place : BatchFound();
}

BatchFound through_growth(const BatchStep& step) { return keeping_length(step, first_alone(step)); }

}  // namespace cnn::importer
