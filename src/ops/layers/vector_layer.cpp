#include "ops/layers/vector_layer.hpp"

#include "ops/base/elementwise.hpp"

namespace cnn {
namespace {

/// A GPU's vector is four channels, so a tensor of no more needs no further padding. A part of a
/// concatenation does, and an open size may yet give a tensor more channels.
std::vector<Layout> layouts_for(const Task& task, const Tensor& tensor) {
  const bool is_one_vector = !task.device.is_cpu() && !task.open && !may_need_no_step(task) &&
                             tensor.shape.channels <= picture_layout.channel_multiple;
  if (is_one_vector) return {picture_layout, channels_last};
  return {channels_last};
}

}  // namespace

std::vector<Layout> VectorAlgorithm::reads(const Task& task, int input) const {
  return layouts_for(task, task.inputs[input]);
}

std::vector<Layout> VectorAlgorithm::writes(const Task& task) const {
  return layouts_for(task, task.output);
}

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
