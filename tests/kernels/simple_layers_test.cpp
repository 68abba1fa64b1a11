#include <doctest/doctest.h>

#include "kernels/harness.hpp"

namespace cnn::test {
namespace {

TEST_CASE("pools match the reference") {
  constexpr Window overlapping{.size = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}};
  check_algorithms({{5, 5, 7}, {.operation = Pooling{.window = halving_2x2}}});
  check_algorithms({{17, 6, 5}, {.operation = Pooling{Pooling::Kind::average, overlapping}}},
                   Precision::int8);
}

TEST_CASE("sums match the reference") {
  check_algorithms({{19, 3, 2}, {.operation = Add{}, .inputs = {0, 0}, .clamp = relu}},
                   Precision::fp16);
}

}  // namespace
}  // namespace cnn::test
