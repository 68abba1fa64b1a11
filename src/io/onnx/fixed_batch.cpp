#include "io/onnx/fixed_batch.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

constexpr std::string_view mixing = "it works across the images of a batch";

/// One image's share of a constant in which the images take turns at `place`, if all are the same.
std::optional<Value> share_of(Builder& builder, const Value& constant, BatchPlace place, int length,
                              int images) {
  if (place.axis < 0 || place.axis >= constant.rank() ||
      constant.dims[place.axis] != 1.0 * length * images)
    return {};
  Dims dims = constant.dims;
  dims[place.axis] = length;
  const int run = place.run * count_between(dims, place.axis + 1, constant.rank());
  if (run == 0) return {};
  const Value turns = constant.reshaped({count_of(dims) / run, images, run});
  const Value share = builder.walked(turns, 1, 0, {{1, 1}}).reshaped(dims);
  if (!repeats(constant, share, run, images)) return {};
  return with_type(share, type_of(constant));
}

}  // namespace

BatchPlace FixedBatch::place_of(const std::string& name) const {
  const auto found = places_.find(name);
  return found == places_.end() ? BatchPlace{} : found->second;
}

std::vector<Value> FixedBatch::read(const Node& node) {
  Share share{node, node, std::vector<BatchTrace>(node.inputs.size())};
  Node whole = node;
  for (int index = 0; index < std::ssize(node.inputs); ++index) {
    if (!node.has(index) || node.input(index).constant) continue;
    const BatchPlace place = place_of(node.record.inputs[index]);
    share.traces[index].place = place;
    int& length = whole.inputs[index].value().dims.at(place.axis);
    if (1.0 * length * images_ > limits::tensor_size)
      fail("its batch is past the limit of {} values an axis", limits::tensor_size);
    length *= images_;
    share.trial.inputs[index].value().dims = in_trial_batch(node.input(index).dims, place);
  }
  if (std::ranges::all_of(share.traces, &BatchTrace::is_shared)) return outputs_of(node);
  const OperatorRow& row = row_of(node.record);
  if (row.batch == sees_only_sizes) return outputs_of(whole);
  if (node.record.type == "CastLike") share.traces.back() = {};
  if (row.batch == through_reshape && share.traces.front().place) return {reshaped(node, whole)};

  share_sizes(share);
  // Weights may repeat by chance. The operator's rule then finds no place, and they stay whole.
  if (Share tried = share; share_constants(tried)) {
    try {
      return read_share(tried);
    } catch (const InputError&) {
      return read_share(share);
    }
  }
  return read_share(share);
}

Value FixedBatch::reshaped(const Node& node, const Node& whole) {
  const Value& value = node.input(0);
  const BatchPlace before = place_of(node.record.inputs.front());
  if (before.growth != 0) fail(mixing);
  const int run = before.run * count_between(value.dims, before.axis + 1, value.rank());
  Dims dims = outputs_of(whole).front().dims;
  for (int axis = 0; axis < rank_of(dims); ++axis) {
    const int stride = saturated(unlimited_count_of({dims.begin() + axis + 1, dims.end()}));
    if (run % stride != 0 || dims[axis] % (std::int64_t{run} / stride * images_) != 0) continue;
    dims[axis] /= images_;
    for (const std::string& name : node.record.outputs) places_[name] = {axis, run / stride};
    return with_type(value.reshaped(dims), type_of(value));
  }
  fail(mixing);
}

/// Some operators are told the batch's length among their sizes.
void FixedBatch::share_sizes(Share& share) const {
  if (share.traces.empty() || !share.traces.front().place) return;
  const Node node = share.single;
  const int axis = share.traces.front().place.value().axis;
  const int rank = node.input(0).rank();
  const int length = node.input(0).dims[axis];
  const auto set = [&](std::size_t index, const std::vector<int>& single,
                       const std::vector<int>& trial) {
    for (Node* each : {&share.single, &share.trial}) {
      each->inputs.resize(std::max(each->inputs.size(), index + 1));
      each->inputs[index] = whole_constants(each == &share.single ? single : trial);
    }
  };
  const std::string& type = node.record.type;
  if (const int index = type == "Expand" ? 1 : 3;
      (type == "Expand" || type == "Resize") && node.has(index)) {
    Dims sizes = node.required_list("sizes", index);
    const int at = axis + rank_of(sizes) - rank;
    if (at < 0 || sizes[at] != length * images_ || (type == "Resize" && at != axis)) return;
    sizes[at] = length;
    set(index, sizes, in_trial_batch(sizes, {at}));
  } else if (type == "Slice") {
    std::vector<int> ends = node.required_list("ends", 2);
    const Axes axes = node.list("axes", 3).value_or(all_axes(rank_of(ends)));
    for (std::size_t at = 0; at < std::min(axes.size(), ends.size()); ++at) {
      if (node.axis(axes[at], rank) == axis && ends[at] >= length * images_)
        ends[at] = std::numeric_limits<int>::max();
    }
    set(2, ends, ends);
  }
}

bool FixedBatch::share_constants(Share& share) const {
  const auto lead = std::ranges::find_if_not(share.traces, &BatchTrace::is_shared);
  if (lead == share.traces.end()) return false;
  const BatchPlace place = lead->place.value();
  const Dims dims = share.single.input(static_cast<int>(lead - share.traces.begin())).dims;
  bool found = false;
  for (std::size_t index = 0; index < share.traces.size(); ++index) {
    std::optional<Value>& input = share.single.inputs[index];
    if (!input || !input->constant) continue;
    // Operands meet at their last axes, and most other inputs at their first.
    for (const int axis : {place.axis + input->rank() - rank_of(dims), place.axis}) {
      const BatchPlace own{axis, place.run};
      const std::optional<Value> part =
          share_of(share.single.builder, *input, own, dims[place.axis], images_);
      if (!part) continue;
      input = part;
      share.trial.inputs[index] = repeated(share.single.builder, *part, own);
      share.traces[index] = {own, share.trial.inputs[index]};
      found = true;
      break;
    }
  }
  return found;
}

std::vector<Value> FixedBatch::read_share(const Share& share) {
  const NodeRecord& record = share.single.record;
  const OperatorRow& row = row_of(record);
  std::vector<Value> outputs = outputs_of(share.single);
  for (int index = 0; index < std::min(std::ssize(outputs), std::ssize(record.outputs)); ++index) {
    if (!record.is_read(index)) continue;
    Value& output = outputs[index];
    if (record.type == "CastLike" && output.constant && !share.traces.front().place) continue;
    const BatchFound place =
        place_after({share.single, share.trial, row.read, share.traces, output.dims, index});
    if (!place) fail(mixing);
    places_[record.outputs[index]] = *place;
    if (output.constant) output = repeated(share.single.builder, output, *place, images_);
  }
  return outputs;
}

}  // namespace cnn::importer
