#include <fmt/format.h>

#include "ops/base/algorithms.hpp"
#include "ops/layers/vector_layer.hpp"

namespace cnn {
namespace {

VectorCode pad_code(const Task& task, const Pad& pad) {
  const Sizes sizes = Sizes::of_shapes(task.open);
  return {simple_source(task)
              .define("MODE", static_cast<int>(pad.mode))
              .define_code("VALUE", task.output.element == Element::i32
                                        ? fmt::format("as_float((int){})", literal(pad.value))
                                        : literal(pad.value))
              .define_code("CHANNELS_BEFORE", sizes.of(pad.before[0]))
              .define_code("ROWS_BEFORE", sizes.of(pad.before[1]))
              .define_code("COLUMNS_BEFORE", sizes.of(pad.before[2])),
          "layers/pad.cl"};
}

}  // namespace

const Algorithm& pad_layer() {
  static const VectorLayer<Pad> algorithm("pad", pad_code);
  return algorithm;
}

}  // namespace cnn
