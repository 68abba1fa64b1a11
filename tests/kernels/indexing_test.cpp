#include <doctest/doctest.h>

#include <climits>

#include "kernels/harness.hpp"

namespace cnn::test {
namespace {

constexpr ValueType int32 = ValueType::int32;

/// One layer that reads each of these inputs in turn.
void check_reading(const Operation& operation, std::vector<GraphInput> inputs,
                   Precision precision = Precision::fp32) {
  Graph graph{std::move(inputs)};
  Layer layer{.name = "tried", .operation = operation, .calibrated = Range{-1, 1}};
  for (ValueId input = 0; graph.is_input(input); ++input) layer.inputs.push_back(input);
  graph.append(layer);
  check_graph(graph, precision, 2);

  // These have other kernels for GPUs, which a CPU can run too.
  Capabilities device = test_context().capabilities();
  if (!device.is_cpu() ||
      !(std::holds_alternative<TopK>(operation) || std::holds_alternative<Suppression>(operation) ||
        std::holds_alternative<Scan>(operation) || std::holds_alternative<Scatter>(operation)))
    return;
  device.info.kind = DeviceKind::gpu;
  device.largest_work_group = 64;
  const Task task = tasks_of(graph, device, precision, 3).front();
  check_choice(task, rule_of_thumb(task), 2);
}

GraphInput reals(Shape shape) { return {shape, Range{-1, 1}}; }
GraphInput integers(Shape shape) { return {.shape = shape, .type = int32}; }

TEST_CASE("arithmetic on integers is exact") {
  using enum Integral::Kind;
  for (const Integral::Kind kind : {subtract, modulo, raise, place})
    check_reading(Integral{kind}, {integers({5, 3, 2}), integers({5, 1, 2})}, Precision::fp16);
  check_reading(Integral{multiply, false}, {integers({1, 3, 2}), integers({17, 3, 1})});
  check_reading(Integral{less}, {integers({3, 2, 2}), integers({1, 1, 1})}, Precision::int8);
  check_reading(Integral{select}, {reals({1, 2, 2}), integers({3, 2, 2}), integers({3, 1, 1})});
  check_reading(Integral{truncate}, {reals({3, 2, 2})});
}

TEST_CASE("the layers that move values keep all the bits of integers") {
  check_reading(Concat{}, {integers({19, 2, 1}), integers({17, 2, 1})}, Precision::bf16);
  check_reading(Pad{{1, 0, 1}, {0, 1, 0}, Pad::Mode::constant, -7}, {integers({3, 2, 2})});
  check_reading(Rearrange{{2, 3, 1}, {{{2, 1}, {3, 2}}}}, {integers({3, 2, 1})}, Precision::int8);
  const auto numbers =
      std::make_shared<const std::vector<int>>(std::vector{INT_MIN, -1, 16'777'217});
  check_reading(IntegerLiteral{{3, 1, 1}, numbers}, {reals({1, 1, 1})}, Precision::fp16);
}

TEST_CASE("a literal gives each image its values") {
  const Parameters values = share({0.5, -1, 2, 0, 7, -3});
  check_reading(Literal{{3, 1, 2}, values}, {reals({1, 1, 1})}, Precision::fp16);
}

TEST_CASE("gathers match the reference") {
  const Shape indices{18, 1, 1};
  const Shape boxes{7, 1, 4};
  check_reading(Gather::along_channels(indices, boxes), {integers(indices), reals(boxes)},
                Precision::int8);
  // Pairs of indices into a 3 x 4 grid of runs of two.
  const Indexing pairs{{{{5, 0}, {2, 1}}}, {{{5, 2}, {2, 0}}}, {{3, 8}, {4, 2}}};
  check_reading(Gather{{5, 2, 1}, pairs}, {integers({5, 1, 2}), integers({3, 4, 2})});
  check_reading(Gather{{5, 2, 1}, pairs, 24, share(std::vector(24, 0.5F))}, {integers({10, 1, 1})});
}

TEST_CASE("updates that meet at a place are joined in order") {
  const Indexing places{{{{2, 5}, {40, 0}}}, View::whole(80), {{5, 1}}};
  for (const Join join : {Join::replace, Join::add}) {
    check_reading(Scatter{join, places, View::whole(80), 80},
                  {integers({2, 8, 5}), reals({2, 1, 5}), reals({80, 1, 1})});
  }
  check_reading(Scatter{Join::max, places, View::whole(80), 80},
                {integers({80, 1, 1}), integers({10, 1, 1}), integers({2, 8, 5})});
}

TEST_CASE("a top-k orders short rows, long rows and ties") {
  check_reading(TopK{3}, {reals({7, 2, 3})}, Precision::int8);
  check_reading(TopK{70, true, 0.25F}, {reals({70, 1, 1})});
}

TEST_CASE("suppression keeps the boxes that a greedy pass does") {
  check_reading(Suppression{9, 0.45F, true},
                {reals({70, 2, 4}), integers({70, 2, 1}), integers({70, 2, 1})});
}

TEST_CASE("awkward, long lists take several merges and several turns") {
  check_reading(TopK{300, false}, {integers({4'200, 1, 2})});
  check_reading(Suppression{290, 0.3F}, {reals({200, 1, 4}), integers({530, 1, 2})});
}

TEST_CASE("scans match the reference, in one piece and in many") {
  check_reading(Scan{}, {reals({700, 1, 2})}, Precision::fp16);
  check_reading(Scan{Join::add, Scan::Span::exclusive}, {integers({5, 3, 2})});
  check_reading(Scan{Join::min, Scan::Span::whole}, {integers({200, 1, 2})});
  check_reading(Locate{}, {integers({37, 2, 1})});
}

TEST_CASE("a pool's places are those of its first largest values") {
  check_reading(PoolPlaces{{.size = {3, 2}, .stride = {2, 1}, .padding = {1, 1, 1, 0}}},
                {reals({3, 5, 4})}, Precision::int8);
}

TEST_CASE("sampling matches the reference inside the map and outside it") {
  using Filter = Sampling::Filter;
  using Outside = Sampling::Outside;
  using Unit = Sampling::Unit;
  check_reading(Sampling{}, {reals({6, 4, 5}), reals({4, 3, 2})});
  check_reading(Sampling{Filter::cubic, Outside::reflection, Unit::edges},
                {reals({19, 4, 5}), reals({2, 3, 2})}, Precision::fp16);
  check_reading(Sampling{Filter::nearest, Outside::border, Unit::centres},
                {reals({32, 3, 3}), reals({4, 2, 2})});
  check_reading(RegionPooling{{2, 3}, 2, 0, 0.5F},
                {reals({6, 9, 8}), reals({5, 1, 4}), integers({5, 1, 1})});
  check_reading(RegionPooling{{2, 2}, 1, 2, 1, false, true},
                {reals({5, 6, 6}), reals({3, 1, 4}), integers({3, 1, 1})});
}

TEST_CASE("a layer norm takes the divisors of other norms") {
  const Parameters weights = share(std::vector(21, 1.5F));
  check_reading(LayerNorm{0, weights, weights, false, 0.6F, 0.125F}, {reals({21, 2, 3})});
}

}  // namespace
}  // namespace cnn::test
