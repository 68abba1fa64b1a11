#include "ops/base/algorithms.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

/// Whether each vector of the output's channels is a vector of the input's.
bool moves_vectors(const Task& task, const Rearrange& rearrange) {
  const Shape& shape = rearrange.shape;
  const auto parts =
      rearrange.view.split(std::array{shape.channels, static_cast<int>(shape.pixels())});
  if (!parts || parts->front().empty()) return false;
  std::vector<View::Axis> channels = parts->front();
  const View::Axis run = channels.back();
  channels.pop_back();
  const int width = vector_width(task.device);
  const auto pixels = static_cast<int>(task.input().shape.pixels());
  if (run.stride != pixels || (!channels.empty() && run.size % width != 0)) return false;
  View starts{parts->back(), rearrange.view.offset};
  starts.axes.insert(starts.axes.end(), channels.begin(), channels.end());
  return starts.starts_vectors(pixels, width);
}

Recipe prepare_rearrange(const Task& task, const Rearrange& rearrange) {
  return simple_recipe(task, "rearrange",
                       simple_source(task)
                           .define("MOVES_VECTORS", moves_vectors(task, rearrange))
                           .define_code("SOURCE_INDEX(step)", index_expression(rearrange.view)));
}

}  // namespace

const Algorithm& rearrange_layer() {
  static const SimpleLayer<Rearrange> algorithm("rearrange", prepare_rearrange);
  return algorithm;
}

}  // namespace cnn
