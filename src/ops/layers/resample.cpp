#include "ops/base/algorithms.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

VectorCode resample_code(const Task& task, const Resample& resample) {
  const auto starts = [](const Resample::Axis& axis) {
    return share({axis.starts.begin(), axis.starts.end()});
  };
  return {simple_source(task)
              .define("ROW_TAPS", resample.rows.taps)
              .define("COLUMN_TAPS", resample.columns.taps),
          "layers/resample.cl",
          float_constant({starts(resample.rows), starts(resample.columns), resample.weights})};
}

}  // namespace

const Algorithm& resample_layer() {
  static const VectorLayer<Resample> algorithm("resample", resample_code);
  return algorithm;
}

}  // namespace cnn
