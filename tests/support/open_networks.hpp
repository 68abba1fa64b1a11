#pragma once

#include <functional>

#include "graph/memo.hpp"
#include "graph/model_data.hpp"
#include "support/graphs.hpp"

// Networks that take any size down to one pixel, and have the same weights at each.
namespace cnn::test {

using GraphAt = std::function<Graph(Extent size)>;

/// The layers of a graph made for 16 x 16, with windows over a whole map fitted to the size.
inline GraphAt at_any_size(Graph usual) {
  return [usual = std::move(usual), memo = std::make_shared<Memo>()](Extent size) {
    Graph graph =
        Graph::taking({usual.shape_of(0).channels, size.height, size.width}, usual.calibrated(0));
    graph.memo = memo;
    for (Layer layer : usual.layers) {
      if (auto* pooling = std::get_if<Pooling>(&layer.operation);
          pooling != nullptr && layer.shape.pixels() == 1) {
        const Shape map = graph.shape_of(layer.inputs.front());
        pooling->window.size = {map.height, map.width};
      }
      graph.append(std::move(layer));
    }
    return graph;
  };
}

/// A stem, an inverted residual block with a gate, a pool and a bottleneck.
inline GraphAt mobile_network() {
  constexpr Window strided{.size = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}};
  Sketch sketch({3, 16, 16});
  sketch.convolve({.outputs = 16, .window = same_3x3}, relu);
  const ValueId stem = sketch.convolve({.outputs = 16, .window = same_3x3}, relu);
  sketch.convolve({.outputs = 40}, relu);
  sketch.convolve({.outputs = 40, .window = same_3x3, .groups = 40}, relu);
  sketch.combine(Arithmetic::Kind::add, stem, sketch.convolve({.outputs = 16}));
  sketch.convolve({.outputs = 48, .window = strided}, relu);
  sketch.excite(5);
  sketch.add(Pooling{Pooling::Kind::max, strided});
  sketch.convolve({.outputs = 33, .window = same_3x3}, relu);
  sketch.convolve({.outputs = 70});
  return at_any_size(sketch.graph);
}

inline ModelData open_model(const GraphAt& graph_at) {
  ModelData open{Graph::taking({3, 0, 0}), {{0, 0, 0}, {1, 1, 1}}};
  open.graph_for = [graph_at](const std::vector<Dims>& dims, const auto& /*layers*/) {
    Graph graph = graph_at({dims.front()[2], dims.front()[3]});
    graph.output_last();
    return graph;
  };
  return open;
}

}  // namespace cnn::test
