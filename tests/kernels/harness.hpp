#pragma once

#include <set>
#include <string_view>

#include "device/context.hpp"
#include "engine/plan/lay_out.hpp"

// Runs any algorithm against the reference, so that a layer's test is a list of shapes.
namespace cnn::test {

/// The device that CNN_CIFAR_TEST_DEVICE names, or else the most capable one.
Context& test_context();

/// The algorithms that check_choice() has run so far.
std::set<std::string_view>& met_algorithms();

/// A layer to be tried. All its inputs have one shape.
struct Case {
  Shape input;
  Layer layer;
  int images = 3;           ///< The batch has room for two more.
  Range input_range{0, 1};  ///< For int8. One that starts below 0 has a zero point.
};

Case convolving(Shape input, const Convolution& convolution, int images = 3);
Case with_residual(Case tried);
Case unclamped(Case tried);
Case with_zero_point(Case tried);

inline constexpr Window uneven_window{
    .size = {2, 5}, .stride = {2, 1}, .dilation = {3, 2}, .padding = {0, 3, 2, 1}};

/// The layer as it would stand in the middle of a network.
Task task_of(const Case& tried, const Capabilities& device, Precision precision);

/// Checks one choice, writing each layout that it offers.
void check_choice(const Task& task, const Choice& choice, int images);

/// Checks every algorithm that does not decline the case: at its own guess of settings, and at a
/// seeded sample of its search space. CNN_CIFAR_TEST_SAMPLES is that sample's size, by default 1.
/// By default a CPU tries the guess with fixed sizes, and the sample with open ones.
void check_algorithms(const Case& tried, Precision precision = Precision::fp32);

/// The same for each fused layer of a graph without outputs.
void check_graph(const Graph& graph, Precision precision = Precision::fp32, int images = 3);
/// The same for each group that an algorithm claims in it. Returns how many there are.
int check_groups(const Graph& graph, Precision precision = Precision::fp32, int images = 3);
/// The same for one algorithm, which must claim the whole graph. `of_last` runs its last member.
void check_block(const Algorithm& algorithm, const Graph& graph, Precision precision,
                 const Algorithm* of_last = nullptr, int images = 2);

/// Takes each algorithm's choice for each layer and group of a graph at 16 x 16, and checks it at
/// every one of `sizes`, where it must have the same source.
void check_sizes(const std::function<Graph(Extent)>& graph_at, Precision precision,
                 std::span<const Extent> sizes);

}  // namespace cnn::test
