#include "ops/layers/simple_layer.hpp"

#include "ops/base/elementwise.hpp"

namespace cnn {

Source simple_source(const Task& task) {
  Source source(task.device);
  return define_operands(source, task)
      .define("INPUT", task.input())
      .define("SECOND", task.inputs.back())
      .define("OUTPUT", task.output)
      .define("LOW", task.layer.clamp.low)
      .define("HIGH", task.layer.clamp.high);
}

Recipe simple_recipe(const Task& task, const std::string& kernel, const Source& source,
                     const PerBatch& indices) {
  return {.source = source.text_of("layers/" + kernel + ".cl"),
          .launches = {launch_over(task.device, kernel,
                                   indices ? indices : vectors_of(task.device, task.output),
                                   layer_arguments(task))}};
}

}  // namespace cnn
