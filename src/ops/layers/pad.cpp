#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

Recipe prepare_pad(const Task& task, const Pad& pad) {
  return simple_recipe(task, "pad",
                       simple_source(task)
                           .define("MODE", static_cast<int>(pad.mode))
                           .define("VALUE", pad.value)
                           .define("CHANNELS_BEFORE", pad.before[0])
                           .define("ROWS_BEFORE", pad.before[1])
                           .define("COLUMNS_BEFORE", pad.before[2]));
}

}  // namespace

const Algorithm& pad_layer() {
  static const SimpleLayer<Pad> algorithm("pad", prepare_pad);
  return algorithm;
}

}  // namespace cnn
