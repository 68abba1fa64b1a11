#include "engine/plan/plan.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "graph/domains.hpp"
#include "graph/exactness.hpp"
#include "graph/own_scales.hpp"

namespace cnn {
namespace {

/// For each value. Without `may_widen`, none is moved to fp32.
std::vector<Precision> precisions_of(const Graph& graph, const Capabilities& device,
                                     Precision precision, bool may_widen) {
  std::vector<Precision> precisions(graph.last() + 1, precision);
  if (precision == Precision::int8) {
    // A convolution that stays in floats keeps to the tensor cores. tf32 has fp16's digits, and
    // cannot overflow on the wide values that are kept from int8.
    for (const Layer& layer : graph.layers) {
      const ValueId input = layer.inputs.front();
      if (device.has(Instructions::mma_sync) && graph.calibrated(input) == in_floats &&
          std::holds_alternative<Convolution>(layer.operation))
        precisions[input] = Precision::tf32;
    }
    const std::vector<bool> exact = made_of_integers(graph);
    for (ValueId value = 0; value <= graph.last(); ++value) {
      if (exact[value]) precisions[value] = Precision::fp32;
    }
  } else if (may_widen && precision != Precision::fp32) {
    const std::vector<bool> wide = wide_values(graph, precision == Precision::fp16);
    for (ValueId value = 0; value <= graph.last(); ++value) {
      if (wide[value]) precisions[value] = Precision::fp32;
    }
  }
  return precisions;
}

/// Where that is not how it is stored, the plan gets a step that converts it.
Tensor as_read(const Tensor& stored, Reading reading) {
  if (reading == Reading::as_stored ||
      (reading == Reading::integers) == (stored.element == Element::i32))
    return stored;
  return {stored.shape, stored.images, reading == Reading::integers ? Element::i32 : Element::f32};
}

}  // namespace

Tensor tensor_of(const Graph& graph, ValueId value, Precision precision, int batch) {
  const Domain domain = graph.domain_of(value);
  Tensor tensor{graph.shape_of(value), batch,
                domain == Domain::integer ? Element::i32 : element_of(precision)};
  if (tensor.element != Element::u8) return tensor;
  const std::optional<Range>& range = graph.calibrated(value);
  if (range ? *range == in_floats : is_past_quantisation(graph, value))
    return {tensor.shape, batch};
  if (domain != Domain::real) return tensor;  // Booleans and bytes are their own steps.
  if (!range) fail(Missing::calibration, "int8 needs activation ranges from a calibration");
  tensor.quantisation = Quantisation::covering(*range);
  return tensor;
}

std::vector<Task> tasks_of(const Graph& graph, const Capabilities& device, Precision precision,
                           int batch, bool fp32_outputs) {
  if (const std::string reason = device.obstacle(precision); !reason.empty()) {
    fail("{} cannot run in {}: {}", device.info.name, to_string(precision), reason);
  }
  const std::vector<Precision> precisions = precisions_of(graph, device, precision, fp32_outputs);
  const auto stored = [&](ValueId value) {
    const bool wide = fp32_outputs && graph.is_output(value);
    return tensor_of(graph, value, wide ? Precision::fp32 : precisions[value], batch);
  };
  const std::vector<int> readers = graph.count_readers();
  std::vector<Task> tasks;
  for (ValueId value = graph.first_layer(); value <= graph.last(); ++value) {
    Task task{device, graph.layer_of(value), {}, stored(value), value, readers[value]};
    for (const ValueId input : task.layer.inputs)
      task.inputs.push_back(as_read(stored(input), reading_of(task.layer, task.inputs.size())));
    tasks.push_back(std::move(task));
  }
  return tasks;
}

Choice rule_of_thumb(const Task& task) {
  for (const bool must_suit : {true, false}) {
    for (const Algorithm* algorithm : all_algorithms()) {
      if (algorithm->takes(task) &&
          (!must_suit || (!algorithm->must_win(task) && algorithm->suits(task))))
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
