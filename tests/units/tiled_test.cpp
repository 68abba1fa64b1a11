#include <cstdlib>
#include <random>

#include "graph/fuse.hpp"
#include "support/graphs.hpp"
#include "units/modelled.hpp"

namespace cnn::test {
namespace {

void check_on(std::string_view name, const Case& tried, const Settings& changes = {},
              bool open = false) {
  INFO(name);
  const MatrixUnit& unit = unit_named(name);
  Task task = task_on(unit, tried);
  task.open = open;
  check_modelled(plan_alone(task, algorithm_of(unit), changes), tried.images);
}

/// The last fused layer.
void check_last_on(std::string_view name, const Graph& graph, bool open = false) {
  INFO(name);
  const MatrixUnit& unit = unit_named(name);
  Task task = tasks_of(fuse(graph, Prologues::up_to_3x3).graph, gpu_with({unit.instructions}),
                       precision_of(unit), 3)
                  .back();
  task.open = open;
  check_modelled(plan_alone(task, algorithm_of(unit)), 2);
}

TEST_CASE("every unit's lanes hold what its vendor says") {
  // Two warps each way, a sum that ends within a chunk, and tiles that the layer does not fill.
  const Case tried = with_zero_point(
      with_residual(unclamped(convolving({40, 5, 7}, {.outputs = 40, .window = same_3x3}))));
  for (const MatrixUnit& unit : matrix_units()) {
    const int channel_lanes = unit.sums.row.of_lanes().count();
    const int cell_lanes = unit.sums.column.of_lanes().count();
    const int item_channels = channel_lanes < 8 ? 16 : 4;
    check_on(unit.name, tried,
             {{"tile_channels", 2 * channel_lanes * item_channels},
              {"item_channels", item_channels},
              {"tile_cells", 2 * cell_lanes * 4},
              {"item_cells", 4},
              {"depth", 1},
              {"vector_width", 4},
              {"row_taps", 1},
              {"slices", 1}});
  }
}

TEST_CASE("neighbouring cells share their rows, but not across a map's edge") {
  const Window strided_down{.size = {2, 3}, .stride = {2, 1}, .padding = {1, 1, 0, 1}};
  const Settings sharing{{"row_taps", 3},
                         {"tile_cells", 32},
                         {"tile_channels", 64},
                         {"item_cells", 2},
                         {"item_channels", 8}};
  check_on(
      "TURING_U8",
      with_zero_point(with_residual(convolving({40, 5, 7}, {.outputs = 40, .window = same_3x3}))),
      sharing);
  check_on("RDNA3_F16", convolving({24, 9, 1}, {.outputs = 20, .window = strided_down}, 9), sharing,
           true);
}

TEST_CASE("the tiled kernel pools, and splits a long sum") {
  const Case pooled =
      unclamped(convolving({33, 7, 10}, {.outputs = 70, .window = same_3x3, .pooled = true}));
  check_on("TURING_F16", pooled, {{"slices", 1}});
  check_on("RDNA3_U8", pooled, {{"slices", 4}}, true);
  check_on("SDOT4", with_zero_point(pooled), {{"slices", 2}});
}

TEST_CASE("the tiled kernel takes pictures, groups and any window") {
  check_on("DP4A",
           with_zero_point(convolving({3, 9, 11}, {.outputs = 7, .window = uneven_window})));
  check_on("FDOT2", convolving({3, 9, 11}, {.outputs = 19, .window = same_3x3}), {}, true);
  check_on("FDOT2", convolving({96, 4, 5}, {.outputs = 144, .window = same_3x3, .groups = 6}));
  check_on("DP4A", convolving({128, 2, 3}, {.outputs = 64, .window = same_3x3}, 70),
           {{"skip_padding", 1},
            {"tile_cells", 32},
            {"tile_channels", 64},
            {"item_cells", 4},
            {"item_channels", 8},
            {"depth", 2},
            {"vector_width", 8}});
}

TEST_CASE("a seeded sample of the tuner's settings matches the reference") {
  const char* size = std::getenv("CNN_CIFAR_TEST_SAMPLES");
  std::mt19937 generator;
  for (int left = size != nullptr ? std::stoi(size) : 1; left > 0;) {
    const MatrixUnit& unit = matrix_units()[generator() % matrix_units().size()];
    const Convolution convolution{
        .outputs = 40, .window = same_3x3, .pooled = generator() % 3 == 0};
    const Case tried = convolving({generator() % 2 == 0 ? 64 : 20, 4, 5}, convolution);
    const Task task = task_on(unit, tried);
    Settings settings;
    for (const auto& [name, values] : algorithm_of(unit).search_space(task))
      settings[name] = values[generator() % values.size()];
    if (!algorithm_of(unit).allows(task, settings)) continue;
    check_on(unit.name, tried, settings, generator() % 2 == 0);
    --left;
  }
}

TEST_CASE("the tiled kernel applies both lists") {
  Sketch sketch({24, 5, 6});
  sketch.scale(-1, relu);
  sketch.convolve({.outputs = 20, .window = same_3x3});
  sketch.silu();
  check_last_on("HALVES", sketch.graph);
}

TEST_CASE("products of two tensors run on the units, whatever their zero points") {
  Graph graph = Graph::taking({37, 2, 37}, Range{-1, 2});
  const ValueId second = graph.append({.operation = Activation{Activation::Kind::sigmoid},
                                       .inputs = {0},
                                       .calibrated = Range{-0.3F, 1}});
  graph.append({.operation = MatrixProduct{}, .inputs = {0, second}, .calibrated = Range{-20, 30}});
  check_last_on("XMX16_U8", graph);
  check_last_on("SDOT4", graph, true);
  check_last_on("RDNA4_F16", graph, true);
}

TEST_CASE("a run of halves that overflows leaves a sum that fits") {
  // Each product is 90,000, and they cancel but for one of 300.
  std::vector<float> weights(64, 300);
  std::fill_n(weights.begin() + 31, 31, -300);
  weights[62] = 0;
  weights[63] = 1;
  Case tried = convolving({64, 1, 2}, {.outputs = 1}, 1);
  auto& convolution = std::get<Convolution>(tried.layer.operation);
  convolution.weights = share(weights);
  convolution.bias = share({0});
  const Plan plan = plan_alone(task_on(unit_named("HALVES"), tried), gpu_packed());
  Maps input{1, tried.input};
  std::ranges::fill(input.values, 300);
  CHECK(output_for(plan, input) == std::vector<double>{300, 300});
}

}  // namespace
}  // namespace cnn::test
