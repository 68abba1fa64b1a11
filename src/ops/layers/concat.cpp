#include "ops/base/algorithms.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

VectorCode concat_code(const Task& task, const Concat& /*concat*/) {
  return {simple_source(task), "layers/concat.cl"};
}

}  // namespace

const Algorithm& concat_layer() {
  static const VectorLayer<Concat> algorithm("concat", concat_code);
  return algorithm;
}

}  // namespace cnn
