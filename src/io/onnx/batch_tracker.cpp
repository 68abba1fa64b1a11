#include "io/onnx/batch_tracker.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "io/onnx/control_flow.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

/// For a constant that was worked out from the batch's size, such as a token for each image.
BatchTrace compare_constants(const Value& trial, const Value& single) {
  if (trial.dims == single.dims) {
    return repeats(trial, single, 1, 1) ? BatchTrace{} : BatchTrace{.constant = trial};
  }
  for (int axis = 0; axis < single.rank(); ++axis) {
    const BatchPlace place{axis, single.dims[axis]};
    if (trial.dims == in_trial_batch(single.dims, place) &&
        repeats(trial, single, count_between(single.dims, axis, single.rank()), trial_batch)) {
      return {place, trial};
    }
  }
  return {.constant = trial};
}

/// Whether a size, which is compared with `other`, could equal it for some batch but not the trial.
bool may_come_to_equal(const Value& other) {
  for (int at = 0, count = other.size(); at < count; ++at) {
    if (other.at(at) > 1) return true;
  }
  return false;
}

/// Whether a size is no less than `other` for one image, and only grows, as in max(batch, 1).
bool stays_above(const Value& single, const Value& trial, const Value& other) {
  if (single.dims != trial.dims || (other.size() != 1 && other.dims != single.dims)) return false;
  for (int at = 0, count = single.size(); at < count; ++at) {
    if (single.at(at) < other.at(at % other.size()) || trial.at(at) < single.at(at)) return false;
  }
  return true;
}

/// One trial shows how a size grows with the batch, but not where min(size, 10) or size / 8 bends.
bool may_bend(const Node& single, const std::vector<BatchTrace>& inputs, const BatchTrace& result) {
  const auto is_size = [](const BatchTrace& trace) { return trace.constant && !trace.place; };
  if (std::ranges::count_if(inputs, is_size) != 1) return false;
  const std::string& type = single.record.type;
  const int size = is_size(inputs.front()) ? 0 : 1;
  if (type == "Equal" && result.is_shared()) return may_come_to_equal(single.input(1 - size));
  if (type == "Max" && inputs.size() == 2)
    return !stays_above(single.input(size), inputs[size].constant.value(), single.input(1 - size));
  constexpr std::array bending{"Clip", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max",
                               "Min",  "Mod"};
  return std::ranges::count(bending, type) > 0 || (type == "Div" && !result.constant);
}

/// Only the dims are right for a tensor that holds images.
Value in_trial(Value value, const BatchTrace& trace) {
  if (trace.constant || !trace.place) return trace.constant.value_or(value);
  value.dims = in_trial_batch(value.dims, *trace.place);
  return value;
}

}  // namespace

BatchTracker::BatchTracker(const std::vector<TranslatedNode>& nodes, const Tensors& tensors,
                           const Graph& graph, int opset)
    : tensors_(&tensors), opset_(opset), scratch_{.inputs = graph.inputs, .memo = graph.memo} {
  budget_.memo = graph.memo;
  for (const GraphInput& input : graph.inputs) {
    if (input.batched) traces_[input.name].place = BatchPlace{};
  }
  for (const TranslatedNode& node : nodes) follow(node);
}

BatchTrace BatchTracker::trace_of(const std::string& name) const {
  const auto found = traces_.find(name);
  return found == traces_.end() ? BatchTrace{} : found->second;
}

void BatchTracker::follow(const TranslatedNode& node) {
  const NodeRecord& record = *node.record;
  const auto blame = [&](const NodeRecord* culprit) {
    for (const std::string& name : record.outputs) {
      traces_.erase(name);
      if (!name.empty()) mixed_by_[name] = culprit;
    }
  };
  const std::vector<std::string>& inputs = is_control_flow(record) ? node.deciders : record.inputs;
  for (const std::string& name : inputs) {
    if (mixed_by_.contains(name)) return blame(mixed_by_.at(name));
    if (bent_by_.contains(name) &&
        (is_control_flow(record) || row_of(record).batch != sees_only_sizes))
      return blame(bent_by_.at(name));
  }
  const auto is_traced = [&](const std::string& name) { return traces_.contains(name); };
  if (std::ranges::none_of(inputs, is_traced)) return;
  if (is_control_flow(record)) return blame(node.outer);

  std::vector<BatchTrace> traces;
  try {
    traces = traces_after(node);
  } catch (const InputError&) {  // Such as a reshape that suits one image alone.
    return blame(node.outer);
  }
  if (traces.empty()) return blame(node.outer);
  for (std::size_t index = 0; index < traces.size(); ++index) {
    if (record.is_read(index) && !traces[index].is_shared())
      traces_[record.outputs[index]] = std::move(traces[index]);
  }
}

std::vector<BatchTrace> BatchTracker::traces_after(const TranslatedNode& node) {
  const NodeRecord& record = *node.record;
  if (record.type == "CastLike") return {trace_of(record.inputs.front())};

  Builder builder(scratch_, budget_);
  Node single{record, {}, builder, opset_};
  Node trial = single;
  std::vector<BatchTrace> inputs;
  bool all_constant = true;
  for (const std::string& name : record.inputs) {
    const BatchTrace& trace = inputs.emplace_back(trace_of(name));
    const Value* value = tensors_->find(name);
    single.inputs.push_back(value != nullptr ? std::optional(*value) : std::nullopt);
    trial.inputs.push_back(value != nullptr ? std::optional(in_trial(*value, trace))
                                            : std::nullopt);
    all_constant &= value == nullptr || trace.constant || (value->constant && !trace.place);
  }

  // A rule saves working out a constant that only repeats for each image.
  const auto has_place = [](const BatchTrace& trace) { return trace.place.has_value(); };
  if (row_of(record).batch != sees_only_sizes &&
      (!all_constant || std::ranges::any_of(inputs, has_place))) {
    std::vector<BatchTrace> traces = traces_by_rule(single, trial, inputs);
    if (!all_constant || !traces.empty()) return traces;
  }
  const std::vector<Value> results = outputs_of(trial);
  std::vector<BatchTrace> traces(record.outputs.size());
  for (std::size_t index = 0; index < traces.size(); ++index) {
    if (!record.is_read(index)) continue;
    if (!results.at(index).constant) return {};
    traces[index] = compare_constants(results[index], *tensors_->find(record.outputs[index]));
    if (may_bend(single, inputs, traces[index])) bent_by_[record.outputs[index]] = node.outer;
  }
  return traces;
}

std::vector<BatchTrace> BatchTracker::traces_by_rule(const Node& single, const Node& trial,
                                                     const std::vector<BatchTrace>& inputs) const {
  const NodeRecord& record = single.record;
  const OperatorRow& row = row_of(record);
  std::vector<BatchTrace> traces(record.outputs.size());
  for (int index = 0; index < std::ssize(traces); ++index) {
    if (!record.is_read(index)) continue;
    const Value& output = *tensors_->find(record.outputs[index]);
    const BatchFound place = place_after({single, trial, row.read, inputs, output.dims, index});
    if (!place) return {};
    traces[index].place = place;
    if (output.constant) traces[index].constant = repeated(single.builder, output, *place);
  }
  return traces;
}

std::vector<std::string> BatchTracker::mixers() const {
  std::set<std::string> names;
  for (const auto& [tensor, culprit] : mixed_by_) names.insert(culprit->name);
  return {names.begin(), names.end()};
}

void BatchTracker::describe(GraphOutput& output) const {
  if (const std::optional<BatchPlace> place = trace_of(output.name).place) {
    set_place(output, *place);
  } else if (mixed_by_.contains(output.name)) {
    const NodeRecord& culprit = *mixed_by_.at(output.name);
    output.obstacle =
        fmt::format("its node {:.200} ({:.80}) does not keep the images of a batch apart",
                    culprit.name, culprit.type);
  } else {
    output.obstacle = fmt::format("its output {:.200} does not grow with the batch", output.name);
  }
}

}  // namespace cnn::importer
