#pragma once

#include "support/graphs.hpp"

namespace cnn::test {

/// A stem, a bottleneck, an inverted residual with a gate, and a grouped layer, at a real size.
inline Graph modern_network() {
  Sketch sketch({3, 224, 224});
  sketch.convolve(
      {.outputs = 64, .window = {.size = {7, 7}, .stride = {4, 4}, .padding = {3, 3, 3, 3}}}, relu);
  const ValueId wide = sketch.convolve({.outputs = 256}, relu);
  sketch.convolve({.outputs = 64, .window = same_3x3}, relu);
  sketch.combine(Arithmetic::Kind::add, wide, sketch.convolve({.outputs = 256}), relu);
  sketch.convolve({.outputs = 16, .window = same_3x3, .groups = 2}, relu);
  sketch.convolve({.outputs = 96}, relu);
  sketch.convolve({.outputs = 96, .window = same_3x3, .groups = 96});
  sketch.silu();
  sketch.excite(4);
  sketch.convolve({.outputs = 24});
  return sketch.finished();
}

/// A stem with its pool, a whole bottleneck and a narrow 3x3 layer, at a real size.
inline Graph residual_stage() {
  Sketch sketch({3, 224, 224});
  sketch.convolve(
      {.outputs = 64, .window = {.size = {7, 7}, .stride = {2, 2}, .padding = {3, 3, 3, 3}}}, relu);
  const ValueId pooled =
      sketch.add(Pooling{.window = {.size = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}}});
  sketch.convolve({.outputs = 64}, relu);
  sketch.convolve({.outputs = 64, .window = same_3x3}, relu);
  const ValueId widened = sketch.convolve({.outputs = 128});
  sketch.combine(Arithmetic::Kind::add, widened, sketch.convolve({.outputs = 128}, {}, pooled),
                 relu);
  sketch.convolve({.outputs = 32, .window = same_3x3}, relu);
  sketch.convolve({.outputs = 16});
  return sketch.finished();
}

}  // namespace cnn::test
