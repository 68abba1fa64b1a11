#include "ops/base/algorithms.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

VectorCode pad_code(const Task& task, const Pad& pad) {
  return {simple_source(task)
              .define("MODE", static_cast<int>(pad.mode))
              .define("VALUE", pad.value)
              .define("CHANNELS_BEFORE", pad.before[0])
              .define("ROWS_BEFORE", pad.before[1])
              .define("COLUMNS_BEFORE", pad.before[2]),
          "layers/pad.cl"};
}

}  // namespace

const Algorithm& pad_layer() {
  static const VectorLayer<Pad> algorithm("pad", pad_code);
  return algorithm;
}

}  // namespace cnn
