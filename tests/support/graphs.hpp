#pragma once

#include <random>
#include <string>

#include "reference/maps.hpp"
#include "support/sample_layer.hpp"

namespace cnn::test {

/// Builds small graphs with seeded weights and int8 ranges. A layer reads the value before it
/// unless it is told otherwise.
class Sketch {
 public:
  explicit Sketch(const Shape& input) : graph(Graph::taking(input, Range{-1, 1})) {}

  ValueId add(Operation operation, std::vector<ValueId> inputs = {}, Range clamp = {}) {
    return graph.append({.name = "layer_" + std::to_string(graph.last() + 1),
                         .operation = std::move(operation),
                         .inputs = std::move(inputs),
                         .clamp = clamp,
                         .calibrated = Range{std::max(clamp.low, -3.F), 3}});
  }

  ValueId convolve(const Convolution& convolution, Range clamp = {},
                   std::optional<ValueId> from = {}) {
    const ValueId input = from.value_or(graph.last());
    return add(sample_layer(convolution, graph.shape_of(input)).operation, {input}, clamp);
  }

  ValueId activate(Activation::Kind kind) { return add(Activation{kind, 0.1F}); }
  ValueId combine(Arithmetic::Kind kind, ValueId left, ValueId right, Range clamp = {}) {
    return add(Arithmetic{kind}, {left, right}, clamp);
  }

  /// A weight and a bias for each channel. Some weights are negative if `least` is.
  ValueId scale(float least = -1, Range clamp = {}) {
    const int channels = graph.shape_of(graph.last()).channels;
    const auto noise = [&](float low) {
      std::vector<float> values(channels);
      for (float& value : values) value = std::uniform_real_distribution<float>(low, 1)(generator_);
      return share(std::move(values));
    };
    return add(Scale{{channels, 1, 1}, noise(least), noise(-1)}, {}, clamp);
  }

  ValueId silu() {
    const ValueId value = graph.last();
    return combine(Arithmetic::Kind::multiply, value, activate(Activation::Kind::sigmoid));
  }

  ValueId average() {
    const Shape shape = graph.shape_of(graph.last());
    return add(Pooling{Pooling::Kind::average, {.size = {shape.height, shape.width}}});
  }

  /// Squeeze-and-excite: the map times a gate that is made from its mean.
  ValueId excite(int squeezed) {
    const ValueId map = graph.last();
    average();
    convolve({.outputs = squeezed}, relu);
    convolve({.outputs = graph.shape_of(map).channels});
    return combine(Arithmetic::Kind::multiply, activate(Activation::Kind::sigmoid), map);
  }

  [[nodiscard]] Graph finished() const {
    Graph whole = graph;
    whole.output_last();
    return whole;
  }

  Graph graph;

 private:
  std::mt19937 generator_;
};

inline Maps noise_maps(const Shape& shape, int images) {
  std::mt19937 generator;
  Maps maps{images, shape};
  for (double& value : maps.values) value = std::uniform_real_distribution<float>(-1, 1)(generator);
  return maps;
}

}  // namespace cnn::test
