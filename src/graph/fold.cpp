#include "graph/fold.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "graph/bounds.hpp"
#include "graph/exactness.hpp"
#include "graph/memo.hpp"
#include "graph/own_scales.hpp"
#include "graph/recognise.hpp"
#include "graph/rolls.hpp"

namespace cnn {
namespace {

/// Both of the host's parameters have the channel as their outermost axis.
void rescale(const Graph& graph, Parameters& weights, Parameters& bias, const Scale& scale) {
  const std::size_t channels = scale.weights->size();
  const auto scaled = [&](const Parameters& source, const Parameters& shifts) {
    return remembered(graph.memo, Memo::Key("rescaled").of(source, scale.weights, shifts), [&] {
      std::vector<float> values = *source;
      const std::size_t run = values.size() / channels;
      for (std::size_t channel = 0; channel < channels; ++channel) {
        const double factor = (*scale.weights)[channel];
        const double shift = shifts ? (*shifts)[channel] : -0.0;
        for (float& value : std::span(values).subspan(channel * run, run))
          value = static_cast<float>(value * factor + shift);
      }
      return values;
    });
  };
  if (!extremes_of(graph, scale.weights).are_all(1)) weights = scaled(weights, nullptr);
  bias = scaled(bias, scale.bias);
}

/// Whether joining it with other weights does no more than round otherwise: nothing overflows,
/// vanishes or cancels that did not before, in fp16 either.
bool is_moderate(const Graph& graph, const Scale& scale) {
  const auto are_small = [&](const Parameters& values) {
    const auto [range, has_nan] = extremes_of(graph, values);
    return !has_nan && std::max(-range.low, range.high) <= 0x1p15F;
  };
  return are_small(scale.weights) && are_small(scale.bias) &&
         (scale.shape.size() > 1 || suits_half(scale.weights->front()));
}

/// Where the last bit is at stake, only a product's first bias joins it, which rounds no otherwise.
bool take_scale(const Graph& graph, Layer& host, const Scale& scale, Stake stake) {
  if (host.clamp != Range{} || host.inputs.size() > 1 || scale.shape.pixels() != 1 ||
      !is_moderate(graph, scale))
    return false;
  return std::visit(
      [&](auto& operation) {
        if constexpr (
            requires { operation.outputs; } || requires { operation.epsilon; }) {
          if (stake != Stake::none && !(extremes_of(graph, scale.weights).are_all(1) &&
                                        extremes_of(graph, operation.bias).are_all(0)))
            return false;
          rescale(graph, operation.weights, operation.bias, scale);
          return true;
        } else if constexpr (std::is_same_v<decltype(operation), Scale&>) {
          if (stake != Stake::none || !is_moderate(graph, operation) ||
              operation.shape.channels % scale.shape.channels != 0)
            return false;
          rescale(graph, operation.weights, operation.bias, scale);
          return true;
        }
        return false;
      },
      host.operation);
}

/// Makes `follower` part of `host`, whose output it alone reads, if their weights or clamps join.
bool take_follower(const Graph& graph, Layer& host, const Layer& follower, Stake stake) {
  const auto* activation = std::get_if<Activation>(&follower.operation);
  const auto* scale = std::get_if<Scale>(&follower.operation);
  if (host.domain == Domain::integer) return false;
  const bool taken =
      (activation != nullptr && activation->kind == Activation::Kind::identity) ||
      (scale != nullptr && follower.shape == host.shape && take_scale(graph, host, *scale, stake));
  if (taken) host.clamp = host.clamp.then(follower.clamp);
  return taken;
}

/// Whether padding with `value` never wins a maximum. The lowest float stands for minus infinity.
bool is_below_all(float value, Range padded) {
  return value <= std::max(padded.low, std::numeric_limits<float>::lowest());
}

void take_padding(const Graph& graph, Layer& layer, const Layer& before) {
  const auto* pad = std::get_if<Pad>(&before.operation);
  if (pad == nullptr || pad->mode != Pad::Mode::constant || pad->before[0] + pad->after[0] != 0 ||
      before.clamp != Range{}) {
    return;
  }
  const auto widened = [&](Padding padding) {
    return Padding{padding.top + pad->before[1], padding.left + pad->before[2],
                   padding.bottom + pad->after[1], padding.right + pad->after[2]};
  };
  auto* convolution = std::get_if<Convolution>(&layer.operation);
  auto* pooling = std::get_if<Pooling>(&layer.operation);
  if (convolution != nullptr && pad->value == 0) {
    convolution->window.padding = widened(convolution->window.padding);
    layer.inputs.front() = before.inputs.front();
  } else if (pooling != nullptr && pooling->kind == Pooling::Kind::max &&
             is_below_all(pad->value, Bounds(graph).of(before.inputs.front()))) {
    Window& window = pooling->window;
    const auto [top, left, bottom, right] = widened(window.padding);
    const bool always_covers_a_pixel = window.dilation == Extent{} &&
                                       std::max(top, bottom) < window.size.height &&
                                       std::max(left, right) < window.size.width;
    if (!always_covers_a_pixel) return;
    window.padding = {top, left, bottom, right};
    layer.inputs.front() = before.inputs.front();
  }
}

}  // namespace

Graph fold(const Graph& source) {
  Graph graph = recognise(source.pruned());
  const std::vector<Stake> stakes = stakes_of(graph);
  std::vector<int> readers = graph.count_readers();
  std::vector<ValueId> renamed(readers.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  for (ValueId own = graph.first_layer(); own <= graph.last(); ++own) {
    Layer& layer = graph.layer_of(own);
    for (ValueId& value : layer.inputs) value = renamed[value];
    const ValueId input = layer.inputs.front();
    if (graph.is_input(input)) continue;

    Layer& before = graph.layer_of(input);
    if (readers[input] == 1 && take_follower(graph, before, layer, stakes[own])) {
      renamed[own] = input;
      readers[input] = readers[own];
    } else {
      take_padding(graph, layer, before);
      take_crops(graph, layer);
    }
  }
  for (GraphOutput& output : graph.outputs) output.value = renamed[output.value];
  graph = graph.pruned();
  adopt_own_scales(graph);
  return graph;
}

}  // namespace cnn
