#include "ops/base/algorithms.hpp"
#include "ops/layers/vector_layer.hpp"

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

VectorCode picking_code(const Task& task, std::vector<int> picked) {
  picked.resize(task.output.stored_channels());
  return {simple_source(task), "layers/pick_channels.cl", table_of(std::move(picked))};
}

VectorCode rearrange_code(const Task& task, const Rearrange& rearrange) {
  const bool by_vectors = moves_vectors(task, rearrange);
  if (const auto picked = rearrange.picked_channels(task.input().shape);
      picked && !by_vectors && !task.open)
    return picking_code(task, *picked);
  const Sizes sizes = Sizes::of_shapes(task.open);
  return {simple_source(task)
              .define_code("MOVES_VECTORS", sizes.of(by_vectors ? 1 : 0))
              .define_code("SOURCE_INDEX(place)", sizes.index_in(rearrange.view)),
          "layers/rearrange.cl"};
}

VectorCode pick_code(const Task& task, const Pick& pick) {
  return picking_code(task, pick.channels);
}

}  // namespace

const Algorithm& pick_layer() {
  static const VectorLayer<Pick> algorithm("pick", pick_code);
  return algorithm;
}

const Algorithm& rearrange_layer() {
  static const VectorLayer<Rearrange> algorithm("rearrange", rearrange_code);
  return algorithm;
}

}  // namespace cnn
