#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_concat(const Task& task, const Concat& /*concat*/) {
  return simple_recipe(task, "concat", simple_source(task));
}

}  // namespace

const Algorithm& concat_layer() {
  static const SimpleLayer<Concat> algorithm("concat", prepare_concat);
  return algorithm;
}

}  // namespace cnn
