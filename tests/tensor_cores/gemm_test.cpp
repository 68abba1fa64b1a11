#include <doctest/doctest.h>

#include "kernels/harness.hpp"
#include "support/graphs.hpp"
#include "support/skip.hpp"

// The harness tries every algorithm on these, which are the shapes that nvidia_gemm treats apart.
namespace cnn::test {
namespace {

constexpr std::array tensor_core_precisions{Precision::fp16, Precision::int8, Precision::tf32,
                                            Precision::bf16};

bool has_tensor_maps() {
  if (test_context().capabilities().has(Instructions::tensor_maps)) return true;
  skip("it needs a Hopper GPU");
  return false;
}

TEST_CASE("gemm: wide and odd maps, in every precision") {
  if (!has_tensor_maps()) return;
  for (const Precision precision : tensor_core_precisions) {
    check_algorithms(with_residual(convolving({40, 9, 67}, {.outputs = 40, .window = same_3x3})),
                     precision);
  }
}

TEST_CASE("gemm: stems of 7x7 and 3x3, with and without a zero point") {
  if (!has_tensor_maps()) return;
  constexpr Window stem{.size = {7, 7}, .stride = {2, 2}, .padding = {3, 3, 3, 3}};
  for (const Precision precision : {Precision::fp16, Precision::int8}) {
    check_algorithms(with_zero_point(convolving({3, 21, 45}, {.outputs = 64, .window = stem})),
                     precision);
  }
  check_algorithms(convolving({3, 4, 6}, {.outputs = 64, .window = same_3x3}, 259),
                   Precision::fp16);
  check_algorithms(with_zero_point(convolving({70, 5, 6}, {.outputs = 20, .window = same_3x3})),
                   Precision::int8);
}

TEST_CASE("gemm: strides, dilations and a pool") {
  if (!has_tensor_maps()) return;
  check_algorithms(convolving({21, 19, 23}, {.outputs = 150, .window = uneven_window}),
                   Precision::fp16);
  check_algorithms(convolving({130, 13, 14}, {.outputs = 16, .window = {.stride = {2, 2}}}, 9),
                   Precision::bf16);
  check_algorithms(
      unclamped(convolving({16, 11, 37}, {.outputs = 70, .window = same_3x3, .pooled = true})),
      Precision::fp16);
  for (const int side : {2, 4}) {
    check_algorithms(
        convolving({40, side, side}, {.outputs = 20, .window = same_3x3, .pooled = true}, 37),
        Precision::fp16);
  }
}

TEST_CASE("gemm: groups, dense layers and more tiles than multiprocessors") {
  if (!has_tensor_maps()) return;
  check_algorithms(convolving({128, 7, 7}, {.outputs = 128, .window = same_3x3, .groups = 32}, 5),
                   Precision::fp16);
  check_algorithms(convolving({168, 3, 3}, {.outputs = 140, .window = same_3x3, .groups = 7}),
                   Precision::int8);
  check_algorithms(convolving({100, 7, 7}, {.outputs = 300, .window = {.size = {7, 7}}}, 33),
                   Precision::fp16);
  check_algorithms(with_residual(convolving({14, 56, 57}, {.outputs = 14}, 11)), Precision::fp16);
}

TEST_CASE("gemm: a norm and a gate ahead of pointwise layers") {
  if (!has_tensor_maps()) return;
  Sketch sketch({80, 7, 9});
  sketch.scale(-1, relu);
  sketch.convolve({.outputs = 144});
  sketch.silu();
  sketch.excite(8);
  sketch.combine(Arithmetic::Kind::add, 0, sketch.convolve({.outputs = 80}));
  check_graph(sketch.graph, Precision::fp16, 7);
}

}  // namespace
}  // namespace cnn::test
