#include "ops/layers/simple_layer.hpp"

namespace cnn {

Source simple_source(const Task& task) {
  return Source(task.device)
      .define("INPUT", task.input())
      .define("SECOND", task.inputs.back())
      .define("OUTPUT", task.output)
      .define("LOW", task.layer.clamp.low)
      .define("HIGH", task.layer.clamp.high);
}

Recipe simple_recipe(const Task& task, const std::string& kernel, const Source& source,
                     const PerBatch& indices) {
  using namespace argument;
  const Input second{static_cast<int>(task.inputs.size()) - 1};
  return {.source = source.text_of("layers/" + kernel + ".cl"),
          .launches = {launch_over(
              task.device, kernel, indices ? indices : vectors_of(task.device, task.output),
              {Input{}, second, Output{}, OverflowFlag{}, StepNumber{}, ImageCount{}})}};
}

}  // namespace cnn
