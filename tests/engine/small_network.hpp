#pragma once

#include <random>
#include <vector>

#include "cnn/model.hpp"
#include "graph/model_data.hpp"
#include "support/sample_layer.hpp"

namespace cnn::test {

/// A stem, a residual block, a pool and a dense layer over a 3x4 map, with seeded weights.
inline ModelData small_network() {
  Graph graph = Graph::taking({3, 6, 8});
  const auto convolve = [&](const std::string& name, const Convolution& convolution, Range clamp) {
    Layer layer = sample_layer(convolution, graph.shape_of(graph.last()));
    layer.name = name;
    layer.clamp = clamp;
    return graph.append(layer);
  };
  const ValueId stem = convolve("stem", {.outputs = 20, .window = same_3x3}, relu);
  const ValueId block = convolve("block", {.outputs = 20, .window = same_3x3}, {});
  graph.append({.name = "sum", .operation = Arithmetic{}, .inputs = {stem, block}, .clamp = relu});
  convolve("wide", {.outputs = 24, .window = same_3x3}, relu);
  graph.append({.name = "pool", .operation = Pooling{.window = halving_2x2}});

  const auto filter = std::get<Convolution>(
      sample_layer({.outputs = 3, .window = {.size = {3, 4}}}, graph.shape_of(graph.last()))
          .operation);
  graph.append({.name = "dense", .operation = Dense{3, filter.weights, filter.bias}});
  graph.output_last();
  return {graph,
          {{120, 125, 130}, {60, 65, 70}},
          {.logits = graph.last(), .class_names = {"one", "two", "three"}}};
}

inline std::vector<float> noise_images(const Shape& shape, int count) {
  std::mt19937 generator;
  std::uniform_real_distribution<float> uniform(-2, 2);
  std::vector<float> pixels(count * shape.size());
  for (float& pixel : pixels) pixel = uniform(generator);
  return pixels;
}

}  // namespace cnn::test
