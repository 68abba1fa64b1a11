#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_matrix_product(const Task& task, const MatrixProduct& /*product*/) {
  const Shape& shape = task.output.shape;
  constexpr int enough_sums = 8;  // To hide the latency of a multiply-add.
  const int tile = task.open ? enough_sums : std::min(shape.width, enough_sums);
  const std::size_t each = std::size_t{1} * shape.height * divide_up(shape.width, tile) *
                           task.output.stored_channels() / vector_width(task.device);
  return simple_recipe(task, "matrix_product", simple_source(task).define("TILE", tile),
                       [each](std::size_t images) { return images * each; });
}

}  // namespace

const Algorithm& matrix_product() {
  static const SimpleLayer<MatrixProduct> algorithm("matrix_product", prepare_matrix_product);
  return algorithm;
}

}  // namespace cnn
