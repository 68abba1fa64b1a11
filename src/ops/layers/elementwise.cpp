#include "graph/elementwise.hpp"

#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

VectorCode elementwise_code(const Task& task, const auto& /*operation*/) {
  constexpr std::size_t never_empty = 16;
  Elementwise step = as_elementwise(task.layer).value();
  step.clamp = {};  // Every simple layer applies its own.
  ListWriter lists(task, never_empty, Sizes::of_shapes(task.open));
  const std::string list = lists.on_real_values({step}, task.output);
  return {simple_source(task).define_code("APPLY_LIST(x, buffers, cell, channel)", list),
          "layers/elementwise.cl", lists.constants()};
}

}  // namespace

const Algorithm& activation_layer() {
  static const VectorLayer<Activation> algorithm("activation", elementwise_code);
  return algorithm;
}

const Algorithm& arithmetic_layer() {
  static const VectorLayer<Arithmetic> algorithm("arithmetic", elementwise_code);
  return algorithm;
}

const Algorithm& select_layer() {
  static const VectorLayer<Select> algorithm("select", elementwise_code);
  return algorithm;
}

const Algorithm& scale_layer() {
  static const VectorLayer<Scale> algorithm("scale", elementwise_code);
  return algorithm;
}

}  // namespace cnn
