#include "engine/plan/plan.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "graph/own_scales.hpp"
#include "ops/layout/reorder.hpp"

namespace cnn {

std::string Step::algorithm_name() const {
  return task ? std::string(choice.algorithm->name()) : "reorder";
}

ValueId Step::first_value() const {
  return task && !task->members.empty() ? task->members.front().task.value : value;
}

double Step::flops_per_image() const {
  if (!task) return 0;
  double flops = 0;
  for (const Task& layer : task->layers()) {
    const Convolution* convolution = layer.convolution();
    if (convolution == nullptr) continue;
    const Extent positions = convolution->window.positions(layer.input().shape);
    flops += 2.0 * static_cast<double>(convolution->weights->size()) * positions.area();
  }
  return flops;
}

Recipe Plan::recipe_of(const Step& step) const {
  if (step.task) return step.choice.algorithm->prepare(*step.task, step.choice.settings);
  return reorder(device, tensors[step.inputs.front()], tensors[step.output]);
}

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
