#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_pooling(const Task& task, const Pooling& pooling) {
  return simple_recipe(task, "pooling",
                       simple_source(task)
                           .define("WINDOW", pooling.window)
                           .define("AVERAGE", pooling.kind == Pooling::Kind::average));
}

}  // namespace

const Algorithm& pooling_layer() {
  static const SimpleLayer<Pooling> algorithm("pooling", prepare_pooling);
  return algorithm;
}

}  // namespace cnn
