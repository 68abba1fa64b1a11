// Finds which values of a model's output are black and white.

#include <array>
#include <cmath>

#include "cnn/model.hpp"
#include "cnn/tensor_files.hpp"
#include "core/fail.hpp"
#include "graph/elementwise.hpp"
#include "graph/model_data.hpp"

namespace cnn {
namespace {

bool keeps_range(const Layer& layer) {
  return std::holds_alternative<Rearrange>(layer.operation) ||
         std::holds_alternative<Resample>(layer.operation) ||
         std::holds_alternative<Pooling>(layer.operation) ||
         as_activation(layer, Activation::Kind::identity) != nullptr;
}

/// The bounds that its last layers put on a value, whatever the input.
Range bounds_of(const Graph& graph, ValueId value) {
  if (graph.is_input(value)) return {};
  const Layer& layer = graph.layer_of(value);
  const auto* softmax = std::get_if<Softmax>(&layer.operation);
  const auto* scale = std::get_if<Scale>(&layer.operation);
  Range bounds;
  if (as_activation(layer, Activation::Kind::sigmoid) || (softmax && !softmax->logarithm)) {
    bounds = {0, 1};
  } else if (as_activation(layer, Activation::Kind::tanh)) {
    bounds = {-1, 1};
  } else if (keeps_range(layer)) {
    bounds = bounds_of(graph, layer.inputs.front());
  } else if (scale && scale->shape.size() == 1 && scale->weights->front() != 0) {
    const auto scaled = [&](float end) {
      return end * scale->weights->front() + scale->bias->front();
    };
    const auto [low, high] = bounds_of(graph, layer.inputs.front());
    bounds = {std::min(scaled(low), scaled(high)), std::max(scaled(low), scaled(high))};
  }
  return bounds.then(layer.clamp);
}

}  // namespace

std::optional<PictureScale> bounded_scale(const Model& model, const std::string& output) {
  const Graph& graph = model.data().graph;
  const auto found = std::ranges::find(graph.outputs, output, &GraphOutput::name);
  if (found == graph.outputs.end()) fail("the model has no output '{}'", output);
  const auto [low, high] = bounds_of(graph, found->value);
  // Other bounds, such as ReLU6's, say nothing of a picture.
  for (const auto [black, white] : std::array<Range, 3>{{{0, 1}, {-1, 1}, {0, 255}}}) {
    if (std::abs(low - black) + std::abs(high - white) < white / 1000)
      return PictureScale{{black}, {white}, model.preparation().bgr, /*certain=*/true};
  }
  return std::nullopt;
}

PictureScale input_scale(const Model& model) {
  const Normalisation& normalisation = model.data().normalisation;
  PictureScale scale{{}, {}, model.preparation().bgr};
  for (std::size_t channel = 0; channel < normalisation.mean.size(); ++channel) {
    scale.black.push_back(-normalisation.mean[channel] / normalisation.deviation[channel]);
    scale.white.push_back(scale.black.back() + 255 / normalisation.deviation[channel]);
  }
  return scale;
}

}  // namespace cnn
