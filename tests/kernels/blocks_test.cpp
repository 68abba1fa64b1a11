#include <doctest/doctest.h>

#include "kernels/harness.hpp"
#include "support/graphs.hpp"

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

}  // namespace
}  // namespace cnn::test
