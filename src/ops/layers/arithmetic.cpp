#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_arithmetic(const Task& task, const Arithmetic& arithmetic) {
  constexpr std::array operators{"+", "-", "*", "/"};
  const char* sign = operators.at(static_cast<std::size_t>(arithmetic.kind));
  return simple_recipe(task, "arithmetic", simple_source(task).define_code("OPERATOR", sign));
}

}  // namespace

const Algorithm& arithmetic_layer() {
  static const SimpleLayer<Arithmetic> algorithm("arithmetic", prepare_arithmetic);
  return algorithm;
}

}  // namespace cnn
