#include "graph/recognise.hpp"

#include <cmath>
#include <map>
#include <set>

#include "graph/elementwise.hpp"

namespace cnn {
namespace {

/// More layers than any exporter spends on an activation.
constexpr std::size_t longest_spelling = 12;

/// Smooth functions that agree at these points are the same, so no spelling need be listed.
constexpr std::array probes{-300.0, -9.0, -4.1, -2.7, -1.9, -1.2, -0.6, -0.1,
                            0.2,    0.7,  1.3,  2.1,  2.9,  4.4,  11.0, 300.0};

/// Whether it treats all values alike, and has no corner that the probes could miss.
bool is_smooth(const Layer& layer) {
  if (layer.clamp != Range{}) return false;
  if (const auto* activation = std::get_if<Activation>(&layer.operation)) {
    using enum Activation::Kind;
    constexpr std::array smooth{sigmoid, tanh, softplus, erf, exp, log, power};
    return std::ranges::count(smooth, activation->kind) > 0;
  }
  return as_uniform_scale(layer) != nullptr || is_arithmetic(layer, Arithmetic::Kind::add) ||
         is_arithmetic(layer, Arithmetic::Kind::multiply);
}

/// What the smooth `layers` make of `x` as the value `start`.
double evaluate_from(const Graph& graph, ValueId start, const std::set<ValueId>& layers, double x) {
  std::map<ValueId, double> values{{start, x}};
  for (const ValueId value : layers) {
    const Layer& layer = graph.layer_of(value);
    x = values.at(layer.inputs.front());
    if (const Scale* scale = as_uniform_scale(layer)) {
      x = x * scale->weights->front() + scale->bias->front();
    } else if (const auto* activation = std::get_if<Activation>(&layer.operation)) {
      x = evaluate(*activation, x);
    } else {
      x = evaluate(std::get<Arithmetic>(layer.operation), x, values.at(layer.inputs.back()));
    }
    values[value] = x;
  }
  return x;
}

/// Walks back from `last`, and tries each value that alone decides it.
void recognise_activation(Graph& graph, ValueId last) {
  // Each of them ends with a product or a sum.
  const Layer& ending = graph.layer_of(last);
  if (!is_smooth(ending) || std::holds_alternative<Activation>(ending.operation)) return;
  std::set<ValueId> layers;
  for (std::set<ValueId> sources{last}; layers.size() < longest_spelling;) {
    const ValueId latest = sources.extract(std::prev(sources.end())).value();
    if (graph.is_input(latest) || !is_smooth(graph.layer_of(latest))) return;
    layers.insert(latest);
    sources.insert(graph.layer_of(latest).inputs.begin(), graph.layer_of(latest).inputs.end());
    if (sources.size() > 1) continue;

    const ValueId start = *sources.begin();
    using enum Activation::Kind;
    for (const Activation::Kind kind : {gelu, gelu_tanh, mish}) {
      const auto agrees = [&](double x) {
        return std::abs(evaluate_from(graph, start, layers, x) - evaluate({kind}, x)) <
               2e-5 * std::abs(x);
      };
      if (!std::ranges::all_of(probes, agrees)) continue;
      graph.layer_of(last).operation = Activation{kind};
      graph.layer_of(last).inputs = {start};
      return;
    }
  }
}

}  // namespace

Graph recognise(Graph graph) {
  for (ValueId value = graph.first_layer(); value <= graph.last(); ++value)
    recognise_activation(graph, value);
  return graph.pruned();
}

}  // namespace cnn
