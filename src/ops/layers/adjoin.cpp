#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_adjoin(const Task& task, const Adjoin& /*adjoin*/) {
  return simple_recipe(task, "adjoin", simple_source(task));
}

}  // namespace

const Algorithm& adjoin_layer() {
  static const SimpleLayer<Adjoin> algorithm("adjoin", prepare_adjoin);
  return algorithm;
}

}  // namespace cnn
