#include <doctest/doctest.h>

#include "kernels/harness.hpp"
#include "support/graphs.hpp"

namespace cnn::test {
namespace {

TEST_CASE("every algorithm applies both lists on an awkward map") {
  Sketch sketch({19, 5, 6});
  sketch.scale(-1, relu);
  sketch.convolve({.outputs = 19, .window = same_3x3});
  sketch.silu();
  sketch.combine(Arithmetic::Kind::subtract, 0, sketch.scale(), {-0.5, 2});
  check_graph(sketch.graph);
}

TEST_CASE("a gate and an activation go ahead of a pointwise layer in every precision") {
  Sketch sketch({21, 3, 5});
  sketch.combine(Arithmetic::Kind::multiply, 0, sketch.average());
  sketch.activate(Activation::Kind::hard_swish);
  sketch.convolve({.outputs = 21});
  sketch.combine(Arithmetic::Kind::add, 0, sketch.activate(Activation::Kind::sigmoid));
  for (const Precision precision : test_context().capabilities().info.precisions) {
    if (precision != Precision::fp32) check_graph(sketch.graph, precision);
  }
}

TEST_CASE("a gate goes ahead of an awkward pointwise layer whose weights take several stages") {
  Sketch sketch({4500, 1, 7});
  sketch.combine(Arithmetic::Kind::multiply, 0, sketch.average());
  sketch.convolve({.outputs = 70});
  check_graph(sketch.graph);
}

TEST_CASE("a list after a fused pool leaves no NaN in the padding channels of any geometry") {
  Sketch sketch({3, 4, 4});
  sketch.convolve({.outputs = 3, .window = same_3x3, .groups = 3});
  sketch.activate(Activation::Kind::leaky_relu);
  const ValueId pool = sketch.add(Pooling{.window = halving_2x2});
  sketch.combine(Arithmetic::Kind::divide, pool, pool);
  check_graph(sketch.graph);
}

TEST_CASE("a fused list may select") {
  Sketch sketch({5, 3, 4});
  const ValueId sums = sketch.convolve({.outputs = 5});
  const ValueId positive = sketch.graph.append({"positive", Activation{}, {0}, relu});
  sketch.graph.append({"select", Select{}, {positive, sums, 0}});
  check_graph(sketch.graph);
}

}  // namespace
}  // namespace cnn::test
