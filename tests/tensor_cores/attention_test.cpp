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
      CHECK(nvidia_attention().obstacle(task_of(attending(size), device, precision)).empty());
      check_algorithms(attending(size), precision);
    }
  }
}

TEST_CASE("attention on tensor cores takes a bias that other layers make, and a cleared row") {
  if (!test_context().capabilities().has(Instructions::mma_sync))
    return skip("it needs an NVIDIA GPU from Ampere on");
  for (const Extent tokens : {Extent{8, 16}, Extent{7, 11}})
    check_graph(attention_with_terms(tokens, 32), Precision::fp16, 2);
  check_algorithms(guarded(attending({.tokens = {9, 9}, .window = 9})), Precision::bf16);
}

TEST_CASE("attention with wgmma matches the reference in each of its forms") {
  const Capabilities& device = test_context().capabilities();
  if (!device.has(Instructions::wgmma)) return skip("it needs a Hopper GPU");
  const Task task = task_of(attending({.tokens = {1, 421}, .depth = 32, .value_depth = 96}), device,
                            Precision::fp16);
  for (const Settings& settings : {Settings{{"block", 32}, {"key_parts", 2}, {"stages", 4}},
                                   Settings{{"block", 64}, {"key_parts", 1}, {"stages", 3}}})
    check_choice(task, {&nvidia_wgmma_attention(), settings}, 1);

  INFO("the second part of the keys is empty, as it can be at an open size");
  check_choice(task_of(attending({.tokens = {1, 16}}), device, Precision::fp16),
               {&nvidia_wgmma_attention(), {{"block", 64}, {"key_parts", 2}, {"stages", 3}}}, 1);
}

// A small block of shallow tokens has fewer pieces than a warpgroup has lanes. With deep values, it
// takes less room than the results that one part hands to the other.
TEST_CASE("attention with wgmma stays within its local memory at every block and width of slab") {
  const Capabilities& device = test_context().capabilities();
  if (!device.has(Instructions::wgmma)) return skip("it needs a Hopper GPU");
  for (const auto& [depth, value_depth] : {std::pair(16, 128), {32, 48}, {64, 32}}) {
    const Task task =
        task_of(attending({.tokens = {1, 49}, .depth = depth, .value_depth = value_depth}), device,
                Precision::fp16);
    for (const int block : {32, 64, 128}) {
      for (const int parts : {1, 2}) {
        const Settings settings{{"block", block}, {"key_parts", parts}, {"stages", 3}};
        check_choice(task, {&nvidia_wgmma_attention(), settings}, 1);
      }
    }
  }
}

TEST_CASE("a product of two tensors on tensor cores reads them through views") {
  if (!test_context().capabilities().has(Instructions::mma_sync))
    return skip("it needs an NVIDIA GPU from Ampere on");
  check_algorithms({{139, 2, 139}, {.operation = MatrixProduct{}, .inputs = {0, 0}}},
                   Precision::bf16);

  // Two heads of 24 channels on 37 tokens.
  const Rearrange by_token{{24, 2, 37}, {{{24, 37}, {2, 24 * 37}, {37, 1}}}};
  const Rearrange by_channel{{37, 2, 24}, {{{37, 1}, {2, 24 * 37}, {24, 37}}}};
  for (const bool over_tokens : {false, true}) {
    Sketch sketch({48, 1, 37});
    const ValueId first = sketch.add(over_tokens ? by_channel : by_token, {0});
    sketch.add(MatrixProduct{}, {first, sketch.add(over_tokens ? by_token : by_channel, {0})});
    check_block(nvidia_product(), sketch.graph, Precision::fp16);
  }
  Sketch table({48, 1, 37});
  const ValueId first = table.add(by_token, {0});
  table.add(MatrixProduct{}, {first, table.add(Literal{{5, 2, 24}, noise_parameters(240)}, {0})});
  check_block(nvidia_product(), table.graph, Precision::fp16);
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
