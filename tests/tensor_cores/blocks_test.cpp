#include <doctest/doctest.h>

#include "kernels/harness.hpp"
#include "support/graphs.hpp"
#include "support/skip.hpp"

namespace cnn::test {
namespace {

TEST_CASE("blocks: a network's first two layers, pooled or not") {
  if (!test_context().capabilities().has(Instructions::wgmma)) return skip("it needs a Hopper GPU");
  Sketch pooled({3, 37, 21});
  pooled.convolve({.outputs = 64, .window = same_3x3}, relu);
  pooled.convolve({.outputs = 64, .window = same_3x3}, relu);
  pooled.add(Pooling{.window = halving_2x2});
  CHECK(check_groups(pooled.graph, Precision::fp16) >= 1);

  // More strips than warpgroups, so that a patch is used again.
  Sketch narrow({1, 3, 9});
  narrow.convolve({.outputs = 20, .window = same_3x3});
  narrow.silu();
  narrow.convolve({.outputs = 35, .window = same_3x3});
  CHECK(check_groups(narrow.graph, Precision::bf16, 203) >= 1);
}

TEST_CASE("blocks: the tail of a bottleneck") {
  if (!test_context().capabilities().has(Instructions::tensor_maps))
    return skip("it needs a Hopper GPU");
  Sketch residual({200, 9, 13});
  residual.convolve({.outputs = 50, .window = same_3x3}, relu);
  residual.combine(Arithmetic::Kind::add, 0, residual.convolve({.outputs = 200}), relu);
  CHECK(check_groups(residual.graph, Precision::fp16) >= 1);

  Sketch strided({40, 27, 27});
  strided.convolve({.outputs = 128, .window = {.stride = {2, 2}}});
  strided.silu();
  strided.convolve({.outputs = 390});
  CHECK(check_groups(strided.graph, Precision::bf16) >= 1);

  // More tiles than multiprocessors, so that the ring runs on from one tile to the next.
  Sketch large({40, 45, 45});
  large.convolve({.outputs = 8}, relu);
  large.convolve({.outputs = 16});
  CHECK(check_groups(large.graph, Precision::fp16, 9) >= 1);
}

}  // namespace
}  // namespace cnn::test
