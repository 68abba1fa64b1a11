#pragma once

#include "support/graphs.hpp"

namespace cnn::test {

/// Every layer of graph/indexing.hpp, at a detector's sizes.
inline Graph indexing_network() {
  constexpr int candidates = 8400;
  Sketch sketch({candidates, 1, 4});
  const auto gather = [&](ValueId indices, ValueId data) {
    const Graph& graph = sketch.graph;
    return sketch.add(Gather::along_channels(graph.shape_of(indices), graph.shape_of(data)),
                      {indices, data});
  };
  const ValueId order = sketch.add(TopK{candidates, true, 0.25F}, {0});
  const ValueId kept = sketch.add(Suppression{300}, {0, order});
  const ValueId counts =
      sketch.add(Scan{}, {sketch.add(Integral{Integral::Kind::modulo}, {kept, kept})});
  const ValueId boxes = gather(sketch.add(Locate{}, {counts}), 0);
  const Indexing places{{{{1200, 0}}}, View::whole(1200), {{1200, 1}}};
  sketch.add(Scatter{Join::add, places, View::whole(1200), 1200}, {kept, boxes, boxes});
  const ValueId regions = sketch.graph.last();
  const ValueId maps = sketch.add(Rearrange{{16, 42, 50}, View::whole(4 * candidates)}, {0});
  const ValueId zeros =
      sketch.add(IntegerLiteral{{300, 1, 1}, std::make_shared<const std::vector<int>>(300)}, {0});
  const ValueId pooled = sketch.add(RegionPooling{{7, 7}}, {maps, regions, zeros});
  sketch.add(Sampling{Sampling::Filter::cubic, Sampling::Outside::reflection}, {maps, pooled});
  sketch.add(PoolPlaces{halving_2x2});
  return sketch.finished();
}

}  // namespace cnn::test
