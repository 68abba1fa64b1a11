// The choices that are made at one size run every other with the same programs.

#include <doctest/doctest.h>

#include <random>

#include "kernels/harness.hpp"
#include "support/open_networks.hpp"

namespace cnn::test {
namespace {

/// Single pixels and lines, those next to the edges of tiles, and some that are drawn.
std::vector<Extent> drawn_sizes(int count) {
  std::vector<Extent> sizes{{1, 1}, {1, 9}, {2, 2}, {7, 1}, {8, 17}, {15, 33}, {34, 16}};
  std::mt19937 generator(count);
  const auto side = [&] { return static_cast<int>(1 + generator() % 40); };
  for (; count > 0; --count) sizes.push_back({side(), side()});
  return sizes;
}

TEST_CASE("one program takes sizes that are small enough for a simulator") {
  Sketch sketch({5, 16, 16});
  sketch.convolve({.outputs = 5, .window = same_3x3}, relu);
  sketch.average();
  check_sizes(at_any_size(sketch.graph), Precision::fp32,
              std::vector<Extent>{{1, 1}, {2, 9}, {5, 3}});
}

TEST_CASE("the programs of layers and of their groups take awkward sizes") {
  const bool has_tensor_cores = test_context().capabilities().has(Instructions::mma_sync);
  check_sizes(mobile_network(), has_tensor_cores ? Precision::fp16 : Precision::fp32,
              drawn_sizes(3));
}

TEST_CASE("the programs of a pooled layer in int8 take awkward sizes") {
  Sketch sketch({24, 16, 16});
  sketch.convolve({.outputs = 24, .window = {.size = {3, 3}, .padding = {2, 2, 1, 1}}}, relu);
  sketch.add(Pooling{.window = halving_2x2});
  check_sizes(at_any_size(sketch.graph), Precision::int8, drawn_sizes(2));
}

TEST_CASE("the programs of layers whose channels follow from the size take awkward sizes") {
  const GraphAt graph_at = [](Extent size) {
    const int pixels = size.area();
    Sketch sketch({3, size.height, size.width});
    const ValueId padded =
        sketch.add(Pad{{0, size.height % 2, 0}, {0, 1, size.width % 3}, Pad::Mode::edge});
    sketch.add(Adjoin{}, {padded, padded});
    sketch.add(Rearrange{{pixels, 1, 3}, {{{pixels, 1}, {3, pixels}}}}, {0});
    sketch.add(Softmax{});
    sketch.add(Reduction{Reduction::Kind::length});
    return sketch.graph;
  };
  check_sizes(graph_at, Precision::fp32, drawn_sizes(2));
}

}  // namespace
}  // namespace cnn::test
