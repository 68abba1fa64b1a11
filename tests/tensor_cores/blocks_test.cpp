#include <doctest/doctest.h>

#include "kernels/harness.hpp"
#include "ops/base/algorithms.hpp"
#include "support/graphs.hpp"
#include "support/skip.hpp"
#include "support/tokens.hpp"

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

TEST_CASE("blocks: a stem and its pool, in halves and in bytes") {
  if (!test_context().capabilities().has(Instructions::wgmma)) return skip("it needs a Hopper GPU");
  constexpr Window pool{.size = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}};
  Sketch even({3, 33, 38});
  even.convolve(
      {.outputs = 64, .window = {.size = {7, 7}, .stride = {2, 2}, .padding = {3, 3, 3, 3}}}, relu);
  even.add(Pooling{.window = pool});
  for (const Precision precision : {Precision::fp16, Precision::int8})
    check_block(nvidia_pooled_stem(), even.graph, precision);

  Sketch odd({1, 9, 21});
  odd.convolve({.outputs = 20, .window = same_3x3});
  odd.add(Pooling{.window = {.size = {3, 3}, .stride = {2, 2}}}, {}, {-1, 0.5});
  for (const Precision precision : {Precision::bf16, Precision::int8})
    check_block(nvidia_pooled_stem(), odd.graph, precision);
}

/// Returns the value of its last layer.
ValueId narrow_and_widen(Sketch& sketch, int inner, int outputs) {
  sketch.convolve({.outputs = inner}, relu, 0);
  sketch.convolve({.outputs = inner, .window = same_3x3}, relu);
  return sketch.convolve({.outputs = outputs});
}

TEST_CASE("blocks: a whole bottleneck whose shortcut is its input") {
  if (!test_context().capabilities().has(Instructions::wgmma)) return skip("it needs a Hopper GPU");
  for (const int channels : {256, 72}) {
    Sketch sketch({channels, 9, 19});
    sketch.combine(Arithmetic::Kind::add, 0, narrow_and_widen(sketch, channels / 4, channels),
                   relu);
    for (const Precision precision : {Precision::fp16, Precision::int8})
      check_block(nvidia_whole_bottleneck(), sketch.graph, precision);
  }
}

TEST_CASE("blocks: a whole bottleneck with a convolution on its shortcut, last or first") {
  if (!test_context().capabilities().has(Instructions::wgmma)) return skip("it needs a Hopper GPU");
  Sketch last({64, 17, 7});
  const ValueId widened = narrow_and_widen(last, 64, 256);
  last.combine(Arithmetic::Kind::add, widened, last.convolve({.outputs = 256}, {}, 0), relu);
  for (const Precision precision : {Precision::fp16, Precision::int8})
    check_block(nvidia_whole_bottleneck(), last.graph, precision);

  Sketch first({40, 3, 10});
  const ValueId shortcut = first.convolve({.outputs = 100});
  first.combine(Arithmetic::Kind::add, shortcut, narrow_and_widen(first, 24, 100));
  check_block(nvidia_whole_bottleneck(), first.graph, Precision::bf16);
}

TEST_CASE("blocks: a layer norm folded into the product after it") {
  if (!test_context().capabilities().has(Instructions::wgmma)) return skip("it needs a Hopper GPU");
  for (const auto& [channels, precision] :
       {std::pair(16, Precision::fp16), {32, Precision::bf16}, {208, Precision::fp16}}) {
    Sketch sketch({channels, 5, 31});
    sketch.add(normalising({channels}).layer.operation);
    sketch.combine(Arithmetic::Kind::add, 0, sketch.convolve({.outputs = channels}));
    check_block(nvidia_normed_gemm(), sketch.graph, precision);
    check_block(nvidia_normed_gemm(), sketch.graph, precision, &nvidia_gemm());
  }
}

}  // namespace
}  // namespace cnn::test
