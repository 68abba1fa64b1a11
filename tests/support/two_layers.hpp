#pragma once

#include <random>

#include "support/files.hpp"

// Two 3x3 convolutions with ReLU, a pool and a dense layer: the main job's VGG-16 in small.
namespace cnn::test {

inline constexpr std::string_view two_layers = "--model two.json --weights two.bin";

/// The first layer has 4 x 3 x 3 x 3 weights, and then its 4 biases.
inline std::vector<float> two_layer_weights() {
  std::vector<float> weights((4 * 27 + 4) + (5 * 36 + 5) + (3 * 5 * 4 + 3));
  std::mt19937 random(1);
  for (float& weight : weights) weight = std::normal_distribution<float>(0, 0.3F)(random);
  return weights;
}

inline void write_two_layers(const Scratch& scratch) {
  scratch.write("two.json",
                R"({"version": 1, "input": {"shape": [3, 32, 32], "mean": 128, "std": 64},
    "layers": [{"name": "first", "op": "conv", "outputs": 4, "kernel": 3, "padding": 1, "activation": "relu"},
      {"name": "second", "op": "conv", "outputs": 5, "kernel": 3, "padding": 1, "activation": "relu"},
      {"name": "pool", "op": "max_pool", "kernel": 16},
      {"name": "scores", "op": "dense", "outputs": 3}]})");
  scratch.write("two.bin", bytes_of(two_layer_weights()));
}

}  // namespace cnn::test
