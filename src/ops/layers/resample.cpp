#include "ops/base/algorithms.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

VectorCode resample_code(const Task& task, const Resample& resample) {
  const auto starts = [](const Resample::Axis& axis) {
    return share({axis.starts.begin(), axis.starts.end()});
  };
  const Sizes sizes = Sizes::of_shapes(task.open);
  return {simple_source(task)
              .define_code("ROW_TAPS", sizes.of(resample.rows.taps))
              .define_code("COLUMN_TAPS", sizes.of(resample.columns.taps)),
          "layers/resample.cl",
          float_constant({starts(resample.rows), starts(resample.columns), resample.weights})};
}

}  // namespace

const Algorithm& resample_layer() {
  static const VectorLayer<Resample> algorithm("resample", resample_code);
  return algorithm;
}

}  // namespace cnn
