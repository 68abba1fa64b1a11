#include "io/onnx/batch_tracker.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

/// Whether `trial` repeats `single` in runs of `run` values, `copies` times each.
bool repeats(const Value& trial, const Value& single, int run, int copies) {
  for (int at = 0, count = trial.size(); at < count; ++at) {
    if (trial.at(at) != single.at(at / run / copies * run + at % run)) return false;
  }
  return true;
}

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

/// One trial shows how a size grows with the batch, but not where min(size, 10) or size / 8 bends.
bool may_bend(const NodeRecord& record, const std::vector<BatchTrace>& inputs,
              const BatchTrace& result) {
  const auto is_size = [](const BatchTrace& trace) { return trace.constant && !trace.place; };
  if (std::ranges::count_if(inputs, is_size) != 1) return false;
  const std::set<std::string_view> bending{
      "Clip", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max", "Min", "Mod"};
  return bending.contains(record.type) || (record.type == "Div" && !result.constant);
}

/// Only the dims are right for a tensor that holds images.
Value in_trial(Value value, const BatchTrace& trace) {
  if (trace.constant || !trace.place) return trace.constant.value_or(value);
  value.dims = in_trial_batch(value.dims, *trace.place);
  return value;
}

}  // namespace

BatchTracker::BatchTracker(const OnnxFile& file, const std::vector<GraphInput>& inputs,
                           const std::map<std::string, Value>& values)
    : file_(&file), values_(&values), scratch_{inputs} {
  for (const GraphInput& input : inputs) {
    if (input.batched) traces_[input.name].place = BatchPlace{};
  }
  for (const NodeRecord& record : file.nodes) follow(record);
}

BatchTrace BatchTracker::trace_of(const std::string& name) const {
  return traces_.contains(name) ? traces_.at(name) : BatchTrace{};
}

void BatchTracker::follow(const NodeRecord& record) {
  const auto blame = [&](const NodeRecord* culprit) {
    for (const std::string& name : record.outputs) {
      if (!name.empty()) mixed_by_[name] = culprit;
    }
  };
  for (const std::string& name : record.inputs) {
    if (mixed_by_.contains(name)) return blame(mixed_by_.at(name));
  }
  const auto is_traced = [&](const std::string& name) { return traces_.contains(name); };
  if (std::ranges::none_of(record.inputs, is_traced)) return;

  std::vector<BatchTrace> traces;
  try {
    traces = traces_after(record);
  } catch (const InputError&) {  // Such as a reshape that suits one image alone.
    return blame(&record);
  }
  if (traces.empty()) return blame(&record);
  for (std::size_t index = 0; index < traces.size(); ++index) {
    const std::string& name = record.outputs[index];
    if (values_->contains(name) && (traces[index].place || traces[index].constant))
      traces_[name] = traces[index];
  }
}

std::vector<BatchTrace> BatchTracker::traces_after(const NodeRecord& record) {
  const auto is_known = [&](const std::string& name) { return values_->contains(name); };
  const auto known_output = std::ranges::find_if(record.outputs, is_known);
  if (known_output == record.outputs.end()) return {};
  if (record.type == "CastLike") return {trace_of(record.inputs.front())};

  Builder builder(scratch_, budget_);
  Node single{record, {}, builder, file_->opset};
  Node trial = single;
  std::vector<BatchTrace> inputs;
  bool all_constant = true;
  for (const std::string& name : record.inputs) {
    const BatchTrace& trace = inputs.emplace_back(trace_of(name));
    const Value* value = is_known(name) ? &values_->at(name) : nullptr;
    single.inputs.push_back(value != nullptr ? std::optional(*value) : std::nullopt);
    trial.inputs.push_back(value != nullptr ? std::optional(in_trial(*value, trace))
                                            : std::nullopt);
    all_constant &= value == nullptr || trace.constant || (value->constant && !trace.place);
  }

  const OperatorRow& row = all_operators().at(record.type);
  std::vector<BatchTrace> traces(record.outputs.size());
  if (!all_constant && record.type != "Shape" && record.type != "Size") {
    for (int index = 0; index < std::ssize(traces); ++index) {
      if (!is_known(record.outputs[index])) continue;
      const Dims& dims = values_->at(record.outputs[index]).dims;
      traces[index].place = row.batch({single, trial, row.read, inputs, dims, index});
      if (!traces[index].place) return {};
    }
    return traces;
  }
  const std::vector<Value> results = row.read(trial);
  for (std::size_t index = 0; index < traces.size(); ++index) {
    if (!is_known(record.outputs[index])) continue;
    if (!results.at(index).constant) return {};
    traces[index] = compare_constants(results[index], values_->at(record.outputs[index]));
    if (may_bend(record, inputs, traces[index])) return {};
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
    output.batch_axis = place->axis;
    output.batch_run = place->run * count_between(output.dims, place->axis + 1,
                                                  static_cast<int>(output.dims.size()));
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
