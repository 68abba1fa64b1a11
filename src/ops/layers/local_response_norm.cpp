#include "ops/base/algorithms.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

VectorCode local_response_norm_code(const Task& task, const LocalResponseNorm& norm) {
  return {simple_source(task)
              .define("SIZE", norm.size)
              .define("ALPHA", norm.alpha)
              .define("BETA", norm.beta)
              .define("OFFSET", norm.offset),
          "layers/local_response_norm.cl"};
}

}  // namespace

const Algorithm& local_response_norm() {
  static const VectorLayer<LocalResponseNorm> algorithm("local_response_norm",
                                                        local_response_norm_code);
  return algorithm;
}

}  // namespace cnn
