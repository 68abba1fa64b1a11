#include "graph/recognise.hpp"

#include <cmath>
#include <map>
#include <set>

#include "graph/elementwise.hpp"
#include "graph/memo.hpp"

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

/// A value, with ways to ask how it was made. Each gives an operand, or no value, and so does every
/// question after that.
class Origin {
 public:
  Origin(const Graph& graph, ValueId value) : graph_(&graph), value_(value) {}

  [[nodiscard]] ValueId value() const { return value_; }
  [[nodiscard]] bool exists() const { return value_ >= 0; }
  [[nodiscard]] Origin otherwise(Origin other) const { return exists() ? *this : other; }

  [[nodiscard]] Origin operand(Arithmetic::Kind kind, int side) const {
    return input_if([&](const Layer& layer) { return is_arithmetic(layer, kind); }, side);
  }
  [[nodiscard]] Origin argument(Activation::Kind kind, float parameter = 0) const {
    return input_if([&](const Layer& layer) {
      const Activation* activation = as_activation(layer, kind);
      return activation != nullptr && activation->parameter == parameter;
    });
  }
  [[nodiscard]] Origin averaged() const {
    return input_if([](const Layer& layer) {
      const auto* reduction = std::get_if<Reduction>(&layer.operation);
      return reduction != nullptr && reduction->kind == Reduction::Kind::mean;
    });
  }
  [[nodiscard]] Origin shifted() const {
    return input_if([](const Layer& layer) {
      const Scale* scale = as_uniform_scale(layer);
      return scale != nullptr && scale->weights->front() == 1 && scale->bias->front() >= 0;
    });
  }
  [[nodiscard]] Origin rooted() const {
    return argument(Activation::Kind::sqrt).otherwise(argument(Activation::Kind::power, 0.5));
  }
  [[nodiscard]] Origin squared() const {
    const Origin left = operand(Arithmetic::Kind::multiply, 0);
    const bool alike =
        left.exists() && left.value_ == operand(Arithmetic::Kind::multiply, 1).value_;
    return alike ? left : argument(Activation::Kind::power, 2);
  }
  /// The x of x - mean(x).
  [[nodiscard]] Origin centred() const {
    const Origin whole = operand(Arithmetic::Kind::subtract, 0);
    const Origin again = operand(Arithmetic::Kind::subtract, 1).averaged();
    return {*graph_, whole.value_ == again.value_ ? whole.value_ : -1};
  }

 private:
  [[nodiscard]] Origin input_if(const auto& fits, int side = 0) const {
    if (graph_->is_input(value_)) return {*graph_, -1};
    const Layer& layer = graph_->layer_of(value_);
    return {*graph_, layer.clamp == Range{} && fits(layer) ? layer.inputs[side] : -1};
  }

  const Graph* graph_;
  ValueId value_;
};

/// (x - mean(x)) / sqrt(mean((x - mean(x))²) + epsilon), or a product with the root's reciprocal.
void recognise_layer_norm(Graph& graph, ValueId last) {
  using enum Arithmetic::Kind;
  const Origin result(graph, last);
  const Origin factor = result.operand(multiply, 1);
  const Origin input = result.operand(divide, 0).otherwise(result.operand(multiply, 0)).centred();
  const Origin variance = result.operand(divide, 1)
                              .otherwise(factor.argument(Activation::Kind::reciprocal))
                              .rooted()
                              .otherwise(factor.argument(Activation::Kind::power, -0.5));
  if (!input.exists() ||
      variance.shifted().averaged().squared().centred().value() != input.value()) {
    return;
  }
  Layer& layer = graph.layer_of(last);
  layer.operation =
      LayerNorm{as_uniform_scale(graph.layer_of(variance.value()))->bias->front(),
                filled(graph, layer.shape.channels, 1), filled(graph, layer.shape.channels, 0)};
  layer.inputs = {input.value()};
}

}  // namespace

Graph recognise(Graph graph) {
  for (ValueId value = graph.first_layer(); value <= graph.last(); ++value) {
    recognise_activation(graph, value);
    recognise_layer_norm(graph, value);
  }
  return graph.pruned();
}

}  // namespace cnn
