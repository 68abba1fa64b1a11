#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_channel_softmax(const Task& task, const Softmax& softmax) {
  return simple_recipe(
      task, "channel_softmax", simple_source(task).define("LOGARITHM", softmax.logarithm),
      [pixels = task.output.shape.pixels()](std::size_t images) { return images * pixels; });
}

}  // namespace

const Algorithm& channel_softmax_layer() {
  static const SimpleLayer<Softmax> algorithm("channel_softmax", prepare_channel_softmax);
  return algorithm;
}

}  // namespace cnn
