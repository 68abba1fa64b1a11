#include "graph/rolls.hpp"

#include <algorithm>
#include <array>

namespace cnn {
namespace {

/// Whole rows and columns of a map, in any order.
struct Crop {
  ValueId map = 0;
  std::vector<int> rows;
  std::vector<int> columns;
};

template <class Kind>
const Kind* unclamped(const Graph& graph, ValueId value) {
  if (graph.is_input(value) || graph.layer_of(value).clamp != Range{}) return nullptr;
  return std::get_if<Kind>(&graph.layer_of(value).operation);
}

/// The same pixels, taken from before a resampling that only copies.
Crop before_resampling(const Graph& graph, Crop crop) {
  const auto* resample = unclamped<Resample>(graph, crop.map);
  if (resample == nullptr || !resample->only_copies()) return crop;
  for (int& row : crop.rows) row = resample->rows.starts[row];
  for (int& column : crop.columns) column = resample->columns.starts[column];
  crop.map = graph.layer_of(crop.map).inputs.front();
  return crop;
}

std::optional<Crop> as_crop(const Graph& graph, ValueId value) {
  const auto* rearrange = unclamped<Rearrange>(graph, value);
  if (rearrange == nullptr) return {};
  Crop crop{graph.layer_of(value).inputs.front()};
  const Shape from = graph.shape_of(crop.map);
  const auto& [shape, view] = *rearrange;
  const auto pixels = static_cast<int>(from.pixels());
  const auto parts = view.split(std::array{shape.channels, shape.height, shape.width});
  if (!parts || View{parts->front()} != View{{{from.channels, pixels}}}.simplified()) return {};
  for (int y = 0; y < shape.height; ++y) {
    const int first = view.index_at(y * shape.width);
    if (first >= pixels || first % from.width != view.offset % from.width) return {};
    crop.rows.push_back(first / from.width);
  }
  for (int x = 0; x < shape.width; ++x) {
    if (view.index_at(x) / from.width != view.offset / from.width) return {};
    crop.columns.push_back(view.index_at(x) % from.width);
  }
  return before_resampling(graph, std::move(crop));
}

}  // namespace

void take_crops(const Graph& graph, Layer& layer) {
  const auto* adjoin = std::get_if<Adjoin>(&layer.operation);
  if (adjoin == nullptr) return;
  std::optional<Crop> first = as_crop(graph, layer.inputs[0]);
  const std::optional<Crop> second = as_crop(graph, layer.inputs[1]);
  const auto along = adjoin->below ? &Crop::rows : &Crop::columns;
  const auto across = adjoin->below ? &Crop::columns : &Crop::rows;
  if (!first || !second || first->map != second->map || *first.*across != *second.*across) return;
  std::ranges::copy(*second.*along, std::back_inserter(*first.*along));
  Resample resample;
  resample.weights = share(std::vector<float>(first->rows.size() + first->columns.size(), 1));
  resample.rows.starts = std::move(first->rows);
  resample.columns.starts = std::move(first->columns);
  layer.operation = std::move(resample);
  layer.inputs = {first->map};
}

}  // namespace cnn
