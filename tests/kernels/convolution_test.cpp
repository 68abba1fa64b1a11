#include <doctest/doctest.h>

#include "kernels/harness.hpp"
#include "ops/base/algorithms.hpp"
#include "support/skip.hpp"

namespace cnn::test {
namespace {

TEST_CASE("3x3 convolutions match the reference on awkward maps") {
  check_algorithms(convolving({3, 5, 7}, {.outputs = 19, .window = same_3x3}));
  check_algorithms(convolving({40, 2, 2}, {.outputs = 70, .window = same_3x3}, 29));
  check_algorithms(with_residual(convolving({24, 4, 4}, {.outputs = 24, .window = same_3x3}, 31)));
}

TEST_CASE("a fused pool of negative values gives the largest of them") {
  check_algorithms(
      unclamped(convolving({17, 7, 10}, {.outputs = 33, .window = same_3x3, .pooled = true})));
}

TEST_CASE("convolutions of any geometry match the reference") {
  check_algorithms(convolving({5, 9, 11}, {.outputs = 7, .window = uneven_window}));
  check_algorithms(convolving({70, 2, 3}, {.outputs = 10, .window = {.size = {2, 3}}}, 1));
  check_algorithms(convolving({12, 5, 4}, {.outputs = 18, .window = same_3x3, .groups = 6}));
}

TEST_CASE("awkward groups that lie within a vector match the reference") {
  check_algorithms(convolving({20, 5, 9}, {.outputs = 20, .window = uneven_window, .groups = 5}));
  check_algorithms(convolving({24, 3, 8}, {.outputs = 24, .window = same_3x3, .groups = 3}));
  constexpr Window strided{.size = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}};
  check_algorithms(convolving({48, 19, 17}, {.outputs = 48, .window = strided, .groups = 3}));
}

TEST_CASE("an awkward, long sum is cut into parts that stay in the cache") {
  check_algorithms(with_residual(convolving({1600, 1, 7}, {.outputs = 1600}, 2)));
}

TEST_CASE("a filter between a caller's planes matches the reference") {
  if (!test_context().capabilities().is_cpu()) return skip("only a CPU works on planes");
  for (const Window& window : {Window{}, Window{.size = {2, 3}, .padding = {1, 2, 0, 1}}}) {
    Task task = task_of(convolving({3, 2, 67}, {.outputs = 4, .window = window}),
                        test_context().capabilities(), Precision::fp32);
    task.is_between_planes = true;
    check_choice(task, {&cpu_planar(), {}}, 3);
  }
}

TEST_CASE("every precision of the device matches the reference") {
  for (const Precision precision : test_context().capabilities().info.precisions) {
    if (precision == Precision::fp32) continue;
    check_algorithms(convolving({21, 4, 4}, {.outputs = 35, .window = same_3x3, .pooled = true}, 9),
                     precision);
  }
}

TEST_CASE("awkward windows of narrow values may end within a word, or fill whole cache lines") {
  for (const Precision precision : {Precision::bf16, Precision::int8}) {
    check_algorithms(convolving({5, 9, 11}, {.outputs = 7, .window = uneven_window}), precision);
    check_algorithms(with_residual(convolving({64, 3, 5}, {.outputs = 64})), precision);
  }
}

TEST_CASE("shapes small enough for a simulator match the reference") {
  check_algorithms(with_residual(convolving({5, 3, 5}, {.outputs = 5, .window = same_3x3}, 1)));
  check_algorithms(convolving({17, 2, 2}, {.outputs = 3, .window = same_3x3, .pooled = true}, 2),
                   Precision::fp16);
  check_algorithms(with_zero_point(convolving({3, 3, 2}, {.outputs = 3, .window = same_3x3}, 1)),
                   Precision::int8);
}

TEST_CASE("integer padding takes the zero point") {
  check_algorithms(with_zero_point(convolving({3, 5, 7}, {.outputs = 19, .window = same_3x3})),
                   Precision::int8);
  check_algorithms(with_zero_point(with_residual(
                       unclamped(convolving({18, 2, 2}, {.outputs = 18, .window = same_3x3}, 29)))),
                   Precision::int8);
}

}  // namespace
}  // namespace cnn::test
