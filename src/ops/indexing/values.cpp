#include "ops/indexing/values.hpp"

#include <bit>

#include "ops/base/elementwise.hpp"

namespace cnn {

Source values_source(const Task& task, bool checked, int lanes) {
  const Sizes sizes = Sizes::of_shapes(task.open);
  return simple_source(task)
      .define("VECTOR_WIDTH", lanes)
      .define("CHECKED", checked)
      .define_code("INPUT_1", sizes.of(task.inputs[task.inputs.size() > 1 ? 1 : 0]))
      .define_code("INPUT_2", "SECOND");
}

PerBatch output_values(const Task& task, int lanes) {
  const std::size_t each = task.output.shape.pixels() * task.output.stored_channels() / lanes;
  return [each](std::size_t images) { return images * each; };
}

Recipe each_value(const Task& task, const Source& source, std::string_view file,
                  const Constant& parameters, int lanes) {
  Recipe recipe{source.text_of(file) + source.text_after({source, file}, "layers/each_vector.cl")};
  recipe.launches = {launch_over(task.device, "each_vector", output_values(task, lanes),
                                 with_arguments(task, {recipe.add(parameters)}))};
  return recipe;
}

std::vector<Argument> with_arguments(const Task& task, std::initializer_list<Argument> more) {
  std::vector<Argument> arguments = layer_arguments(task);
  arguments.insert(arguments.end(), more);
  return arguments;
}

int sharing_group_size(const Capabilities& device) {
  const auto largest = static_cast<unsigned>(std::min(device.largest_work_group, 256));
  return device.is_cpu() ? 1 : static_cast<int>(std::bit_floor(largest));
}

}  // namespace cnn
