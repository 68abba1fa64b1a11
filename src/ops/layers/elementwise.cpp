#include "graph/elementwise.hpp"

#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_elementwise(const Task& task, const auto& /*operation*/) {
  constexpr std::size_t never_empty = 16;
  Elementwise step = as_elementwise(task.layer).value();
  step.clamp = {};  // Every simple layer applies its own.
  ListWriter lists(task, never_empty);
  Recipe recipe =
      simple_recipe(task, "elementwise",
                    simple_source(task).define_code("APPLY_LIST(x, buffers, cell, channel)",
                                                    lists.on_real_values({step}, task.output)));
  recipe.launches.front().arguments.emplace_back(recipe.add(lists.constants()));
  return recipe;
}

}  // namespace

const Algorithm& activation_layer() {
  static const SimpleLayer<Activation> algorithm("activation", prepare_elementwise);
  return algorithm;
}

const Algorithm& arithmetic_layer() {
  static const SimpleLayer<Arithmetic> algorithm("arithmetic", prepare_elementwise);
  return algorithm;
}

const Algorithm& scale_layer() {
  static const SimpleLayer<Scale> algorithm("scale", prepare_elementwise);
  return algorithm;
}

}  // namespace cnn
