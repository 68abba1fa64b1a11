#include "engine/check/sample_layers.hpp"

#include "engine/check/own_data.hpp"
#include "engine/plan/lay_out.hpp"

namespace cnn {
namespace {

constexpr Range sample_range{-2, 3};

Graph followed_by(Graph graph, Operation operation, std::vector<ValueId> inputs,
                  Range range = sample_range) {
  graph.append({.name = "sample",
                .operation = std::move(operation),
                .inputs = std::move(inputs),
                .calibrated = range});
  return graph;
}

/// Its weights are yet to be drawn.
Graph convolved(const Graph& graph, Convolution convolution) {
  const int inputs = graph.shape_of(graph.last()).channels / convolution.groups;
  convolution.bias = share(std::vector<float>(convolution.outputs));
  convolution.weights = share(std::vector<float>(std::size_t{1} * convolution.outputs * inputs *
                                                 convolution.window.size.area()));
  std::vector<ValueId> read(convolution.epilogue.size() + 1, graph.last());
  return followed_by(graph, std::move(convolution), std::move(read));
}

Graph sample_input(const Shape& shape) { return Graph::taking(shape, sample_range); }

Graph sample_attention() {
  constexpr int heads = 3;
  constexpr int depth = 64;
  constexpr int tokens = 197;
  constexpr int width = heads * depth;
  const auto starts = [](int first_channel) {
    return View{{{heads, depth * tokens}, {tokens, 1}}, first_channel * tokens};
  };
  return followed_by(sample_input({3 * width, 1, tokens}),
                     Attention{.heads = heads,
                               .queries = tokens,
                               .keys = tokens,
                               .depth = depth,
                               .value_depth = depth,
                               .starts = {starts(0), starts(width), starts(2 * width), starts(0)},
                               .shape = {width, 1, tokens},
                               .scale = 0.125F},
                     {0, 0, 0});
}

}  // namespace

std::vector<Plan> SampleLayer::plans(const Capabilities& device, Precision precision,
                                     int batch) const {
  std::vector<Member> layers;
  for (const Task& task : tasks_of(graph, device, precision, batch, false))
    layers.push_back({task, rule_of_thumb(task)});
  std::vector<Plan> made;
  for (const Algorithm* algorithm : all_algorithms()) {
    const std::optional<Task> task =
        is_group ? claimed_group(*algorithm, layers) : layers.back().task;
    if (!task || !algorithm->takes(*task)) continue;
    Plan& plan = made.emplace_back(lay_out_alone(*task, {algorithm, algorithm->guess(*task)}));
    plan.steps.back() = with_own_data(plan.steps.back());
  }
  return made;
}

std::vector<SampleLayer> sample_layers() {
  constexpr Window stem{.size = {7, 7}, .stride = {2, 2}, .padding = {3, 3, 3, 3}};
  constexpr Window halving{.size = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}};
  const ElementwiseList residual{{Arithmetic{}, {{false, 0}, {true, 1}}}};
  const Graph expanded = convolved(sample_input({16, 56, 56}), {.outputs = 96});
  return {
      {"7x7 stem", convolved(sample_input({3, 112, 112}), {.outputs = 64, .window = stem})},
      {"3x3", convolved(sample_input({64, 56, 56}), {.outputs = 64, .window = same_3x3})},
      {"3x3, pooled",
       convolved(sample_input({256, 8, 8}), {.outputs = 256, .window = same_3x3, .pooled = true})},
      {"1x1, residual",
       convolved(sample_input({256, 14, 14}), {.outputs = 256, .epilogue = residual})},
      {"depthwise",
       convolved(sample_input({96, 28, 28}), {.outputs = 96, .window = same_3x3, .groups = 96})},
      {"inverted residual",
       convolved(convolved(expanded, {.outputs = 96, .window = halving, .groups = 96}),
                 {.outputs = 24}),
       true},
      {"product", followed_by(sample_input({200, 2, 200}), MatrixProduct{}, {0, 0}, {-100, 200})},
      {"attention", sample_attention()}};
}

}  // namespace cnn
