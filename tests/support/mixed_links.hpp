#pragma once

#include "support/graphs.hpp"

namespace cnn::test {

/// Two convolutions with every kind of layer that can share their chain, some of them twice.
inline Graph mixed_links() {
  Sketch sketch({20, 5, 7});
  const ValueId picked = sketch.add(Rearrange{{10, 5, 7}, {{{10, 70}, {35, 1}}, 35}});
  const ValueId stem = sketch.add(Concat{}, {sketch.convolve({.outputs = 22}, relu), picked});
  sketch.add(Pad{.before = {0, 1, 0}, .after = {0, 1, 0}, .mode = Pad::Mode::reflect});
  const ValueId turned = sketch.add(Rearrange{{32, 7, 7}, {{{32, 49}, {7, 1}, {7, 7}}}});
  sketch.add(Pad{.before = {0, 2, 0}, .value = 0.5F}, {stem});
  sketch.add(Adjoin{}, {sketch.graph.last(), turned});
  Resample roll{.weights = share(std::vector<float>(12, 1))};
  roll.rows.starts = {4, 5, 6, 0, 1};
  roll.columns.starts = {11, 12, 13, 0, 1, 2, 3};
  sketch.combine(Arithmetic::Kind::add, sketch.add(roll), stem, relu);
  sketch.scale();
  sketch.add(LocalResponseNorm{.size = 3});
  sketch.add(Concat{}, {sketch.convolve({.outputs = 9, .window = same_3x3}), picked});
  return sketch.graph;
}

}  // namespace cnn::test
