#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_local_response_norm(const Task& task, const LocalResponseNorm& norm) {
  return simple_recipe(task, "local_response_norm",
                       simple_source(task)
                           .define("SIZE", norm.size)
                           .define("ALPHA", norm.alpha)
                           .define("BETA", norm.beta)
                           .define("OFFSET", norm.offset));
}

}  // namespace

const Algorithm& local_response_norm() {
  static const SimpleLayer<LocalResponseNorm> algorithm("local_response_norm",
                                                        prepare_local_response_norm);
  return algorithm;
}

}  // namespace cnn
