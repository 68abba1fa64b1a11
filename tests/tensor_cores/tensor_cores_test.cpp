#include <doctest/doctest.h>

#include "kernels/harness.hpp"
#include "ops/base/algorithms.hpp"
#include "support/graphs.hpp"
#include "support/mixed_links.hpp"
#include "support/skip.hpp"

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
