#include "graph/own_scales.hpp"

#include <cmath>

#include "core/narrow_float.hpp"
#include "graph/elementwise.hpp"
#include "graph/memo.hpp"
#include "graph/quantisation.hpp"

namespace cnn {
namespace {

/// The 256 steps of a rounding, if they hold all that its clamp lets through.
std::optional<Range> steps_of(const Layer& layer) {
  const Activation* rounding = as_activation(layer, Activation::Kind::quantise);
  if (rounding == nullptr) return {};
  const float steps = (layer.clamp.high - layer.clamp.low) / rounding->parameter;
  if (!(steps < 255.5F)) return {};
  if (steps > 254.5F) return layer.clamp;
  const float low = std::min(layer.clamp.low, 0.F);
  return Range{low, std::max(low + 255 * rounding->parameter, layer.clamp.high)};
}

/// Whether each of its results is one of its input values, or a fixed one.
bool only_picks(const Layer& layer) {
  const auto* pooling = std::get_if<Pooling>(&layer.operation);
  const auto* resample = std::get_if<Resample>(&layer.operation);
  return (pooling != nullptr && pooling->kind == Pooling::Kind::max) ||
         (resample != nullptr && resample->only_copies()) ||
         std::holds_alternative<Rearrange>(layer.operation) ||
         std::holds_alternative<Pick>(layer.operation) ||
         std::holds_alternative<Concat>(layer.operation) ||
         std::holds_alternative<Adjoin>(layer.operation) ||
         std::holds_alternative<Pad>(layer.operation);
}

/// What the layer's results are sure to lie in, where that is easy to tell.
std::optional<Range> bounds_of(const Graph& graph, const Layer& layer) {
  Range bounds{0, 0};
  const auto include = [&](float value) {
    // Such as a mask's infinity, beside which no other value would be left.
    if (!(std::abs(value) <= largest_fp16)) bounds = in_floats;
    if (bounds != in_floats) bounds = {std::min(bounds.low, value), std::max(bounds.high, value)};
  };
  if (const auto* literal = std::get_if<Literal>(&layer.operation)) {
    const auto [range, has_nan] = extremes_of(graph, literal->weights);
    include(range.low);
    include(range.high);
    if (has_nan) return in_floats;
    return bounds;
  }
  if (const auto* softmax = std::get_if<Softmax>(&layer.operation);
      softmax != nullptr && !softmax->logarithm) {
    return Range{0, 1};
  }
  const Scale* scale = as_uniform_scale(layer);
  const auto* pooling = std::get_if<Pooling>(&layer.operation);
  const bool averages = pooling != nullptr && pooling->kind == Pooling::Kind::average;
  if (!only_picks(layer) && scale == nullptr && !averages &&
      as_activation(layer, Activation::Kind::round) == nullptr &&
      as_activation(layer, Activation::Kind::identity) == nullptr) {
    return {};
  }
  if (const auto* pad = std::get_if<Pad>(&layer.operation)) include(pad->value);
  for (const ValueId input : layer.inputs) {
    const std::optional<Range>& range = graph.calibrated(input);
    if (!range) return {};
    for (const float end : {range->low, range->high}) {
      include(scale != nullptr ? end * scale->weights->front() + scale->bias->front() : end);
    }
  }
  return bounds;
}

}  // namespace

void adopt_own_scales(Graph& graph) {
  const auto is_rounding = [](const Layer& layer) { return steps_of(layer).has_value(); };
  if (std::ranges::none_of(graph.layers, is_rounding)) return;

  // A value that is only ever rounded may as well be stored so.
  const std::vector<int> readers = graph.count_readers();
  for (ValueId value = graph.last(); !graph.is_input(value); --value) {
    Layer& layer = graph.layer_of(value);
    if (!layer.calibrated) layer.calibrated = steps_of(layer);
    if (!is_rounding(layer) && !only_picks(layer)) continue;
    for (const ValueId input : layer.inputs) {
      if (readers[input] == 1 && !graph.calibrated(input))
        graph.calibrated(input) = layer.calibrated;
    }
  }
  for (ValueId value = graph.first_layer(); value <= graph.last(); ++value) {
    Layer& layer = graph.layer_of(value);
    if (!layer.calibrated && !is_past_quantisation(graph, value))
      layer.calibrated = bounds_of(graph, layer);
  }
}

bool is_past_quantisation(const Graph& graph, ValueId value) {
  if (graph.is_input(value)) return false;
  std::vector<bool> depends(graph.last() + 1);
  depends[value] = true;
  bool any_range = false;
  for (ValueId other = graph.first_layer(); other <= graph.last(); ++other) {
    const Layer& layer = graph.layer_of(other);
    if (std::ranges::any_of(layer.inputs, [&](ValueId input) { return depends[input]; }))
      depends[other] = true;
    if (layer.calibrated && depends[other]) return false;
    any_range |= layer.calibrated.has_value();
  }
  return any_range;
}

}  // namespace cnn
