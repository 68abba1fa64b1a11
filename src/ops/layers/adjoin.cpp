#include "ops/base/algorithms.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

VectorCode adjoin_code(const Task& task, const Adjoin& /*adjoin*/) {
  return {simple_source(task), "layers/adjoin.cl"};
}

}  // namespace

const Algorithm& adjoin_layer() {
  static const VectorLayer<Adjoin> algorithm("adjoin", adjoin_code);
  return algorithm;
}

}  // namespace cnn
