#include <doctest/doctest.h>

#include "kernels/harness.hpp"
#include "ops/base/algorithms.hpp"
#include "support/graphs.hpp"
#include "support/mixed_links.hpp"
#include "support/skip.hpp"
#include "support/tokens.hpp"

namespace cnn::test {
namespace {

/// Checks an algorithm's guess, with `changes` to its settings.
void check(const Algorithm& algorithm, Precision precision, const Case& tried,
           Settings changes = {}) {
  const Task task = task_of(tried, test_context().capabilities(), precision);
  INFO(to_string(precision), " ", to_string(tried.input));
  changes.merge(algorithm.guess(task));
  check_choice(task, {&algorithm, changes}, tried.images);
}

constexpr Precision fp16 = Precision::fp16;
constexpr Precision int8 = Precision::int8;

TEST_CASE("wgmma matches the reference in each of its forms, with ragged batches") {
  if (!test_context().capabilities().has(Instructions::wgmma)) return skip("it needs a Hopper GPU");
  const Algorithm& wgmma = nvidia_wgmma();
  for (const Precision precision : {fp16, int8}) {
    check(wgmma, precision,
          convolving({40, 4, 32}, {.outputs = 60, .window = same_3x3, .pooled = true}, 19));
    check(wgmma, precision, convolving({70, 2, 2}, {.outputs = 130, .window = same_3x3}, 131),
          {{"images", 128}, {"stages", 5}});
  }
  check(wgmma, fp16,
        with_residual(convolving({33, 5, 7}, {.outputs = 33, .window = same_3x3}, 31)));
  check(wgmma, Precision::bf16, unclamped(convolving({200, 1, 1}, {.outputs = 10}, 257)));
  // More tiles than multiprocessors, so that the ring runs on from one tile to the next.
  check(wgmma, Precision::tf32, convolving({16, 16, 2}, {.outputs = 8, .window = same_3x3}, 321),
        {{"images", 8}});
}

TEST_CASE("mma.sync matches the reference in each of its forms, with ragged batches") {
  if (!test_context().capabilities().has(Instructions::mma_sync)) {
    return skip("it needs an NVIDIA GPU from Ampere on");
  }
  const Algorithm& mma = nvidia_mma();
  check(mma, int8,
        with_zero_point(convolving({3, 4, 6}, {.outputs = 64, .window = same_3x3}, 259)));
  check(mma, fp16, convolving({300, 4, 4}, {.outputs = 40, .window = same_3x3, .pooled = true}, 1));
  check(mma, Precision::tf32,
        with_residual(convolving({20, 5, 7}, {.outputs = 20, .window = same_3x3}, 29)),
        {{"channel_tiles", 2},
         {"cell_tiles", 4},
         {"channel_warps", 2},

         {"sum_warps", 2},
         {"ahead", 2}});
  check(mma, Precision::bf16, convolving({5, 9, 11}, {.outputs = 7, .window = uneven_window}));
}

TEST_CASE("the short gemm matches the reference in each of its forms") {
  if (!test_context().capabilities().has(Instructions::wgmma)) return skip("it needs a Hopper GPU");
  const Algorithm& gemm = nvidia_short_gemm();
  const Case tried = with_residual(convolving({100, 5, 17}, {.outputs = 100, .window = same_3x3}));
  check(gemm, fp16, tried, {{"rows", 64}, {"columns", 48}, {"splits", 3}, {"stages", 3}});
  check(gemm, fp16, tried, {{"rows", 128}, {"columns", 80}, {"splits", 1}, {"stages", 5}});
  check(gemm, Precision::bf16, convolving({5, 9, 11}, {.outputs = 7, .window = uneven_window}));
  check(gemm, fp16, convolving({9, 3, 50}, {.outputs = 130}));
}

TEST_CASE("a patch with its halo matches the reference in each of its forms") {
  if (!test_context().capabilities().has(Instructions::tensor_maps))
    return skip("it needs a Hopper GPU");
  const Algorithm& halo = nvidia_halo();
  const Case tried = with_residual(convolving({60, 35, 11}, {.outputs = 60, .window = same_3x3}));
  check(halo, fp16, tried, {{"rows", 256}, {"stages", 3}});
  check(halo, int8, tried, {{"rows", 128}});
  check(halo, Precision::bf16,
        convolving({32, 19, 21}, {.outputs = 70, .window = same_3x3, .pooled = true}));
  constexpr Window dilated{.size = {2, 5}, .dilation = {3, 2}, .padding = {0, 3, 2, 1}};
  check(halo, Precision::tf32, convolving({9, 7, 13}, {.outputs = 9, .window = dilated}));
  // More tiles than multiprocessors, so that the ring runs on from one tile to the next.
  check(halo, fp16, convolving({9, 3, 9}, {.outputs = 9, .window = same_3x3}, 301),
        {{"stages", 2}});
}

TEST_CASE("a chain matches the reference with norms and attention among its links") {
  if (!test_context().capabilities().has(Instructions::wgmma)) return skip("it needs a Hopper GPU");
  check_block(nvidia_chain(), transformer_blocks({7, 11}, 32), fp16);
}

TEST_CASE("a chain matches the reference with slices, joins, pools and depthwise layers") {
  if (!test_context().capabilities().has(Instructions::mma_sync))
    return skip("it needs an NVIDIA GPU from Ampere on");
  constexpr Window five{.size = {5, 5}, .padding = {2, 2, 2, 2}};
  const auto upper_half = [](Sketch& sketch, ValueId value) {
    return sketch.add(Rearrange{{16, 5, 7}, {{{16 * 35, 1}}, 16 * 35}}, {value});
  };
  Sketch sketch({32, 5, 7});
  const ValueId whole = sketch.convolve({.outputs = 32}, relu);
  sketch.convolve({.outputs = 16, .window = five, .groups = 16}, {}, upper_half(sketch, whole));
  const ValueId pooled = sketch.add(Pooling{.window = five});
  const ValueId beside = sketch.convolve({.outputs = 16}, relu, upper_half(sketch, 0));
  sketch.add(Concat{}, {sketch.add(Concat{}, {whole, pooled}), beside});
  sketch.convolve({.outputs = 20, .window = same_3x3});
  check_block(nvidia_chain(), sketch.graph, fp16);
}

TEST_CASE("a chain matches the reference across branches, and with lists") {
  if (!test_context().capabilities().has(Instructions::mma_sync)) {
    return skip("it needs an NVIDIA GPU from Ampere on");
  }
  Sketch sketch({20, 5, 7});
  const ValueId stem = sketch.convolve({.outputs = 40, .window = same_3x3}, relu);
  sketch.convolve({.outputs = 24});
  sketch.silu();
  sketch.combine(Arithmetic::Kind::add, stem, sketch.convolve({.outputs = 40, .window = same_3x3}),
                 relu);
  sketch.combine(Arithmetic::Kind::add, 0, sketch.convolve({.outputs = 20}));
  for (const Precision precision : {fp16, int8}) CHECK(check_groups(sketch.graph, precision) >= 1);
}

TEST_CASE("a chain matches the reference with layers of other kinds among its links") {
  if (!test_context().capabilities().has(Instructions::mma_sync)) {
    return skip("it needs an NVIDIA GPU from Ampere on");
  }
  for (const Precision precision : {fp16, Precision::bf16, Precision::tf32, int8})
    CHECK(check_groups(mixed_links(), precision) == 1);
}

TEST_CASE("a chain's branches write the concatenation that ends it") {
  if (!test_context().capabilities().has(Instructions::mma_sync)) {
    return skip("it needs an NVIDIA GPU from Ampere on");
  }
  Sketch sketch({20, 5, 7});
  const ValueId squeezed = sketch.convolve({.outputs = 12}, relu);
  const ValueId first = sketch.convolve({.outputs = 32}, relu);
  const ValueId second = sketch.convolve({.outputs = 21, .window = same_3x3}, relu, squeezed);
  sketch.add(Concat{}, {first, second}, {});
  for (const Precision precision : {fp16, int8}) {
    for (Layer& layer : sketch.graph.layers) layer.calibrated = Range{0, 3};
    CHECK(check_groups(sketch.graph, precision) >= 1);
  }
}

}  // namespace
}  // namespace cnn::test
