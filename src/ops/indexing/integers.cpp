#include "ops/base/algorithms.hpp"
#include "ops/indexing/values.hpp"

namespace cnn {
namespace {

Recipe prepare_integral(const Task& task, const Integral& integral) {
  return each_value(
      task, values_source(task, integral.checked).define("KIND", static_cast<int>(integral.kind)),
      "indexing/integers.cl");
}

}  // namespace

const Algorithm& integer_layer() {
  static const SimpleLayer<Integral> algorithm("integers", prepare_integral);
  return algorithm;
}

}  // namespace cnn
