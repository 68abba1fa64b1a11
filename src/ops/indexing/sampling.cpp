// The layers that read a map between its pixels.

#include "ops/base/algorithms.hpp"
#include "ops/indexing/values.hpp"

namespace cnn {
namespace {

/// Whole vectors, unless one would straddle two shares of `depth` channels.
int lanes_within(const Task& task, int depth) {
  const int lanes = vector_width(task.device);
  return depth == task.input().shape.channels || depth % lanes == 0 ? lanes : 1;
}

Source taps_source(const Task& task, const Sampling& sampling, int lanes) {
  return values_source(task, true, lanes)
      .define("FILTER", static_cast<int>(sampling.filter))
      .define("OUTSIDE", static_cast<int>(sampling.outside))
      .define("UNIT", static_cast<int>(sampling.unit));
}

Recipe prepare_sampling(const Task& task, const Sampling& sampling) {
  const int depth = 2 * task.output.shape.channels / task.inputs[1].shape.channels;
  const int lanes = lanes_within(task, depth);
  return each_value(task,
                    taps_source(task, sampling, lanes)
                        .define_code("DEPTH", Sizes::of_shapes(task.open).of_channels(depth)),
                    "indexing/sampling.cl", filled_with(chunk_bytes, 0), lanes);
}

Recipe prepare_region_pooling(const Task& task, const RegionPooling& pooling) {
  const int lanes = lanes_within(task, task.output.shape.channels);
  return each_value(task,
                    taps_source(task, {.outside = Sampling::Outside::border}, lanes)
                        .define("BIN_ROWS", pooling.bins.height)
                        .define("BIN_COLUMNS", pooling.bins.width)
                        .define("MAPS", pooling.maps)
                        .define("SAMPLES", pooling.samples)
                        .define("SCALE", pooling.scale)
                        .define("HALF_PIXEL", pooling.half_pixel)
                        .define("TAKES_MAX", pooling.max),
                    "indexing/region_pooling.cl", filled_with(chunk_bytes, 0), lanes);
}

}  // namespace

const Algorithm& sampling_layer() {
  static const SimpleLayer<Sampling> algorithm("sampling", prepare_sampling);
  return algorithm;
}

const Algorithm& region_pooling_layer() {
  static const SimpleLayer<RegionPooling> algorithm("region_pool", prepare_region_pooling);
  return algorithm;
}

}  // namespace cnn
