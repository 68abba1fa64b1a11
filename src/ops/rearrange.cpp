#include <fmt/core.h>

#include "ops/algorithms.hpp"
#include "ops/simple_layer.hpp"

namespace cnn {
namespace {

/// View::index_at(step) as OpenCL C. Unsigned sums wrap around, so strides may be negative.
std::string index_expression(const View& view) {
  std::string expression = literal(view.offset);
  int inner_steps = 1;
  for (auto axis = view.axes.rbegin(); axis != view.axes.rend(); ++axis) {
    expression += fmt::format(" + step / {} % {} * {}", inner_steps, axis->size, axis->stride);
    inner_steps *= axis->size;
  }
  return "(" + expression + ")";
}

Recipe prepare_rearrange(const Task& task, const Rearrange& rearrange) {
  return simple_recipe(task, "rearrange",
                       simple_source(task).define_code(
                           "SOURCE_INDEX", index_expression(rearrange.view.simplified())));
}

}  // namespace

const Algorithm& rearrange_layer() {
  static const SimpleLayer<Rearrange> algorithm("rearrange", prepare_rearrange);
  return algorithm;
}

}  // namespace cnn
