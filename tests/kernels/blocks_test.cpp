#include <doctest/doctest.h>

#include "kernels/harness.hpp"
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

}  // namespace
}  // namespace cnn::test
