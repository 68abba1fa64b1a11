#include <doctest/doctest.h>

#include "ops/base/algorithms.hpp"
#include "support/skip.hpp"
#include "support/tokens.hpp"

namespace cnn::test {
namespace {

TEST_CASE("attention on tensor cores matches the reference") {
  const Capabilities& device = test_context().capabilities();
  if (!device.has(Instructions::mma_sync)) return skip("it needs an NVIDIA GPU from Ampere on");
  const std::vector<AttentionSizes> sizes{
      {.tokens = {1, 16}},
      {.tokens = {1, 5}, .heads = 2, .depth = 48},
      {.tokens = {1, 197}, .heads = 3, .depth = 64},
      {.tokens = {14, 14}, .window = 7, .heads = 3, .depth = 32},
      {.tokens = {20, 20}, .heads = 2, .depth = 32, .value_depth = 64},
      {.tokens = {8, 16}, .depth = 128}};
  for (const Precision precision : {Precision::fp16, Precision::bf16}) {
    for (const AttentionSizes& size : sizes) {
      INFO(to_string(precision), ", ", size.tokens.area(), " tokens of depth ", size.depth);
      CHECK(nvidia_attention().objection(task_of(attending(size), device, precision)).empty());
      check_algorithms(attending(size), precision);
    }
  }
}

TEST_CASE("rows that are reduced by shuffles match the reference") {
  if (!test_context().capabilities().has(Instructions::mma_sync)) {
    return skip("it needs an NVIDIA GPU from Ampere on");
  }
  for (const Precision precision : {Precision::fp16, Precision::bf16}) {
    for (const int channels : {96, 768, 1000, 9001}) {
      check_algorithms(normalising({channels, 3, 7}), precision);
      check_algorithms({{channels, 3, 7}, {.operation = Softmax{.logarithm = true}}}, precision);
    }
    const GroupNorm groups{4, 1e-5F, noise_parameters(40, 2), noise_parameters(40)};
    check_algorithms({{40, 33, 31}, {.operation = groups}}, precision);
  }
}

}  // namespace
}  // namespace cnn::test
