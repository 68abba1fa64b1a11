#include "engine/plan/plan.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "graph/own_scales.hpp"

namespace cnn {

Tensor tensor_of(const Graph& graph, ValueId value, Precision precision, int batch) {
  Tensor tensor{graph.shape_of(value), batch, element_of(precision)};
  if (tensor.element != Element::u8) return tensor;
  const std::optional<Range>& range = graph.calibrated(value);
  if (!range && is_past_quantisation(graph, value)) return {tensor.shape, batch};
  if (!range) fail(Missing::calibration, "int8 needs activation ranges from a calibration");
  tensor.quantisation = Quantisation::covering(*range);
  return tensor;
}

std::vector<Task> tasks_of(const Graph& graph, const Capabilities& device, Precision precision,
                           int batch, bool fp32_outputs) {
  if (const std::string reason = device.objection(precision); !reason.empty()) {
    fail("{} cannot run in {}: {}", device.info.name, to_string(precision), reason);
  }
  const auto stored = [&](ValueId value) {
    const bool wide = fp32_outputs && graph.is_output(value);
    return tensor_of(graph, value, wide ? Precision::fp32 : precision, batch);
  };
  const std::vector<int> readers = graph.count_readers();
  std::vector<Task> tasks;
  for (ValueId value = graph.first_layer(); value <= graph.last(); ++value) {
    Task task{device, graph.layer_of(value), {}, stored(value), value, readers[value]};
    for (const ValueId input : task.layer.inputs) task.inputs.push_back(stored(input));
    tasks.push_back(std::move(task));
  }
  return tasks;
}

Choice rule_of_thumb(const Task& task) {
  for (const bool must_suit : {true, false}) {
    for (const Algorithm* algorithm : all_algorithms()) {
      if (algorithm->takes(task) && (!must_suit || algorithm->suits(task)))
        return {algorithm, algorithm->guess(task)};
    }
  }
  if (!task.device.withdrawn.empty()) {
    fail<DeviceError>("nothing is left to run layer {}: on {}, {} gave wrong results",
                      task.layer.name, task.device.info.name,
                      fmt::join(task.device.withdrawn, ", "));
  }
  fail("no algorithm can run layer {} on {}", task.layer.name, task.device.info.name);
}

}  // namespace cnn
