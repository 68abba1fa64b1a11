#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_activation(const Task& task, const Activation& activation) {
  return simple_recipe(task, "activation",
                       simple_source(task)
                           .define("KIND", static_cast<int>(activation.kind))
                           .define("SLOPE", activation.slope));
}

}  // namespace

const Algorithm& activation_layer() {
  static const SimpleLayer<Activation> algorithm("activation", prepare_activation);
  return algorithm;
}

}  // namespace cnn
