#include "ops/layers/vector_layer.hpp"

#include "ops/base/elementwise.hpp"

namespace cnn {

Recipe VectorAlgorithm::prepare(const Task& task, const Settings& /*settings*/) const {
  const auto [source, file, parameters] = code_of(task);
  Recipe recipe{source.text_of(file) + source.text_after({source, file}, "layers/each_vector.cl")};
  std::vector<Argument> arguments = layer_arguments(task);
  arguments.emplace_back(recipe.add(parameters));
  recipe.launches = {
      launch_over(task.device, "each_vector", vectors_of(task.device, task.output), arguments)};
  return recipe;
}

}  // namespace cnn
