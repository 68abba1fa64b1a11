#include <doctest/doctest.h>

#include "kernels/harness.hpp"
#include "ops/base/algorithms.hpp"
#include "support/skip.hpp"
#include "support/tokens.hpp"

namespace cnn::test {
namespace {

constexpr Range relu6{0, 6};

TEST_CASE("an inverted residual block matches the reference on an awkward map") {
  Sketch sketch({21, 9, 17});
  sketch.convolve({.outputs = 40}, relu6);
  sketch.convolve({.outputs = 40, .window = same_3x3, .groups = 40}, relu6);
  sketch.combine(Arithmetic::Kind::add, 0, sketch.convolve({.outputs = 21}));
  CHECK(check_groups(sketch.graph) >= 1);
  CHECK(check_groups(sketch.graph, Precision::fp16) >= 1);
}

TEST_CASE(
    "an expansion, a strided depthwise layer and a gate match the reference in any geometry") {
  constexpr Window strided{.size = {5, 5}, .stride = {2, 2}, .padding = {2, 1, 2, 2}};
  Sketch sketch({6, 7, 10});
  sketch.convolve({.outputs = 35});
  sketch.silu();
  sketch.convolve({.outputs = 35, .window = strided, .groups = 35});
  sketch.silu();
  sketch.excite(5);
  CHECK(check_groups(sketch.graph, Precision::fp16, 1) >= 2);
}

TEST_CASE("an awkward shuffle, a join and a layer norm match the reference in groups") {
  if (!test_context().capabilities().is_cpu()) return skip("only a CPU groups these layers");
  Sketch sketch({22, 5, 7});
  const ValueId shuffled = sketch.add(Rearrange{{22, 5, 7}, {{{11, 35}, {2, 385}, {35, 1}}}});
  sketch.convolve({.outputs = 22, .window = same_3x3, .groups = 22});
  sketch.add(Concat{}, {sketch.graph.last(), shuffled});
  sketch.add(normalising({44, 5, 7}).layer.operation);
  sketch.convolve({.outputs = 70});
  CHECK(check_groups(sketch.graph) >= 1);
}

/// A fire module whose join is the first part of another, which ends the graph.
void add_nested_joins(Sketch& sketch) {
  const ValueId stem = sketch.graph.last();
  const auto branch = [&](const Convolution& convolution) {
    return sketch.convolve(convolution, {}, stem);
  };
  const ValueId first = branch({.outputs = 16});
  const ValueId inner = sketch.add(Concat{}, {first, branch({.outputs = 32, .window = same_3x3})});
  sketch.add(Concat{}, {inner, branch({.outputs = 5})});
}

TEST_CASE("a chain takes blocks, and joins that its links write, on an awkward map") {
  const Capabilities& device = test_context().capabilities();
  if (!device.groups_may_wait || !device.is_cpu()) return skip("it has no chains for a CPU");
  Sketch sketch({16, 41, 38});
  for (int block = 0; block < 2; ++block) {
    const ValueId input = sketch.graph.last();
    sketch.convolve({.outputs = 96}, relu6);
    sketch.convolve({.outputs = 96, .window = same_3x3, .groups = 96}, relu6);
    sketch.combine(Arithmetic::Kind::add, input, sketch.convolve({.outputs = 16}));
  }
  add_nested_joins(sketch);
  check_block(cpu_chain(), sketch.graph, Precision::fp32, nullptr, 3);
  sketch.convolve({.outputs = 16});
  add_nested_joins(sketch);
  sketch.convolve({.outputs = 7});
  check_block(cpu_chain(), sketch.graph, Precision::fp32, nullptr, 1);
}

}  // namespace
}  // namespace cnn::test
