#include <fmt/core.h>

#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

/// View::index_at(step) as OpenCL C. Unsigned sums wrap around, so strides may be negative.
std::string index_expression(const View& view, std::size_t steps) {
  std::string expression = literal(view.offset);
  for (const auto [size, stride] : view.axes) {
    steps /= size;
    expression += fmt::format(" + step / {} % {} * {}", steps, size, stride);
  }
  return "(" + expression + ")";
}

Recipe prepare_rearrange(const Task& task, const Rearrange& rearrange) {
  return simple_recipe(
      task, "rearrange",
      simple_source(task).define_code(
          "SOURCE_INDEX", index_expression(rearrange.view.simplified(), rearrange.shape.size())));
}

}  // namespace

const Algorithm& rearrange_layer() {
  static const SimpleLayer<Rearrange> algorithm("rearrange", prepare_rearrange);
  return algorithm;
}

}  // namespace cnn
