#include "graph/fuse.hpp"

#include <doctest/doctest.h>

#include "graph/elementwise.hpp"
#include "reference/reference.hpp"
#include "support/graphs.hpp"

namespace cnn::test {
namespace {

using Kind = Activation::Kind;

/// Also checks that fusion changes no value.
std::size_t fused_layers(const Graph& graph, Prologues prologues = Prologues::up_to_3x3,
                         int channel_growth = 1) {
  const Graph fused = fuse(graph, prologues, false, channel_growth).graph;
  const std::vector inputs{noise_maps(graph.shape_of(0), 2)};
  const std::vector<Maps> expected = reference::run(graph, inputs);
  const std::vector<Maps> found = reference::run(fused, inputs);
  for (std::size_t output = 0; output < expected.size(); ++output) {
    CHECK(relative_error(found.at(output), expected[output]) < 1e-12);
  }
  return fused.layers.size();
}

Sketch after_convolution() {
  Sketch sketch({5, 4, 6});
  sketch.convolve({.outputs = 5, .window = same_3x3});
  return sketch;
}

Scale uniform(float weight, float bias) { return {{}, share({weight}), share({bias})}; }

TEST_CASE("SiLU and hard-swish join their convolution however they are spelt") {
  Sketch sketch = after_convolution();
  SUBCASE("x * sigmoid(x)") { sketch.silu(); }
  SUBCASE("one operation") { sketch.activate(Kind::hard_swish); }
  SUBCASE("hard_sigmoid(x) * x") {
    sketch.combine(Arithmetic::Kind::multiply, sketch.add(uniform(1.F / 6, 0.5), {}, {0, 1}), 1);
  }
  SUBCASE("x * relu6(x + 3) / 6") {
    sketch.add(uniform(1, 3));
    sketch.combine(Arithmetic::Kind::multiply, 1, sketch.add(Activation{}, {}, {0, 6}));
    sketch.add(uniform(1.F / 6, 0));
  }
  CHECK(fused_layers(sketch.finished()) == 1);
}

TEST_CASE("a pointwise layer reads past a shuffle, and past a slice only if it may grow") {
  for (const int channels : {6, 4}) {
    Sketch sketch({6, 2, 3});
    sketch.activate(Kind::tanh);
    sketch.add(Rearrange{{channels, 2, 3}, {{{channels / 2, 6}, {2, 18}, {6, 1}}}});
    sketch.convolve({.outputs = 5});
    const Graph graph = sketch.finished();
    CHECK(fused_layers(graph, Prologues::none) == (channels == 6 ? 2 : 3));
    CHECK(fused_layers(graph, Prologues::none, 2) == 2);
    CHECK(fuse(graph, Prologues::none, true, 2).origins == std::vector<ValueId>{0, 1, 3});
  }
}

TEST_CASE("a pool goes ahead of a list only if that is monotone") {
  Sketch sketch = after_convolution();
  std::size_t expected = 2;
  SUBCASE("SiLU") { sketch.silu(); }
  SUBCASE("a scale with negative weights") { sketch.scale(); }
  SUBCASE("a sum") { sketch.combine(Arithmetic::Kind::add, 0, 1); }
  SUBCASE("a positive scale, and tanh") {
    sketch.scale(0);
    sketch.activate(Kind::tanh);
    expected = 1;
  }
  sketch.add(Pooling{.window = halving_2x2});
  CHECK(fused_layers(sketch.finished()) == expected);
}

TEST_CASE("a list jumps if it rounds or compares") {
  const Elementwise smooth{Activation{Kind::sigmoid}};
  CHECK_FALSE(jumps({smooth, {Arithmetic{Arithmetic::Kind::max}}}));
  CHECK(jumps({smooth, {Activation{Kind::floor}}}));
  CHECK(jumps({{Arithmetic{Arithmetic::Kind::less}}, smooth}));
}

TEST_CASE("a value that is read from outside stays") {
  Sketch sketch = after_convolution();
  sketch.activate(Kind::tanh);
  Graph graph = sketch.finished();
  graph.outputs.push_back({1, "inner"});
  CHECK(fused_layers(graph) == 2);
}

TEST_CASE("a gate's product becomes the prologue of a pointwise layer, where that is allowed") {
  Sketch sketch = after_convolution();
  sketch.excite(2);
  sketch.convolve({.outputs = 3});
  CHECK(fused_layers(sketch.finished(), Prologues::pointwise) == 5);
  CHECK(fused_layers(sketch.finished(), Prologues::none) == 6);
}

TEST_CASE("fusion changes no value of seeded random graphs") {
  std::mt19937 generator;
  std::size_t layers = 0;
  std::size_t remaining = 0;
  for (int trial = 0; trial < 300; ++trial) {
    Sketch sketch({2, 8, 8});
    for (int step = 0; step < 10; ++step) {
      const ValueId last = sketch.graph.last();
      const ValueId recent = last - static_cast<int>(generator() % std::min(last + 1, 4));
      const Shape shape = sketch.graph.shape_of(last);
      const Range clamp = generator() % 3 == 0 ? Range{-0.25, 0.75} : Range{};
      switch (generator() % 7) {
        case 0:
          sketch.convolve({.outputs = 2, .window = same_3x3}, clamp, recent);
          break;
        case 1:
          sketch.convolve({.outputs = 2}, clamp);
          break;
        case 2:
          sketch.scale(generator() % 2 == 0 ? -1 : 0, clamp);
          break;
        case 3:
          sketch.add(Activation{static_cast<Kind>(generator() % 5), 0.1F}, {recent}, clamp);
          break;
        case 4:
          if (shape.width > 1) sketch.add(Pooling{.window = halving_2x2}, {}, clamp);
          break;
        default:
          if (sketch.graph.shape_of(recent) != shape) continue;
          sketch.combine(static_cast<Arithmetic::Kind>(generator() % 3), recent, last, clamp);
      }
    }
    layers += sketch.graph.layers.size();
    remaining += fused_layers(sketch.finished());
  }
  CHECK(5 * remaining < 4 * layers);
}

}  // namespace
}  // namespace cnn::test
