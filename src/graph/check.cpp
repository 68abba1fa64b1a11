#include "graph/check.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "graph/memo.hpp"

namespace cnn {
namespace {

/// An infinite bias is a mask, and a literal may be anything. Elsewhere it is a sign of damage.
bool may_hold(const Operation& operation, std::string_view what, float value) {
  if (std::holds_alternative<Literal>(operation) || std::holds_alternative<Gather>(operation))
    return true;
  return !std::isnan(value) && what == "bias" &&
         (std::holds_alternative<Scale>(operation) || std::holds_alternative<Attention>(operation));
}

void check_values(const Graph& graph, const Layer& layer, const char* what,
                  const Parameters& values, std::size_t expected) {
  if (expected == 0) return;
  const std::size_t found = values ? values->size() : 0;
  if (found != expected) {
    fail("layer {} needs {} {} values, found {}", layer.name, expected, what, found);
  }
  const auto is_fine = [&](float value) {
    return std::isfinite(value) || may_hold(layer.operation, what, value);
  };
  const auto [range, has_nan] = extremes_of(graph, values);
  if (is_fine(range.low) && is_fine(range.high) && (!has_nan || is_fine(std::nanf("")))) return;
  const auto bad = std::ranges::find_if_not(*values, is_fine);
  if (bad != values->end())
    fail("layer {}: {} value {} is {}", layer.name, what, bad - values->begin(), *bad);
}

}  // namespace

ParameterCounts parameter_counts(const Graph& graph, const Layer& layer) {
  const Shape input = graph.shape_of(layer.inputs.front());
  const auto outputs = static_cast<std::size_t>(layer.shape.channels);
  if (const auto* convolution = std::get_if<Convolution>(&layer.operation)) {
    const int inputs = input.channels / convolution->groups;
    return {outputs * inputs * convolution->window.size.area(), outputs};
  }
  if (std::holds_alternative<Dense>(layer.operation)) return {outputs * input.size(), outputs};
  if (const auto* scale = std::get_if<Scale>(&layer.operation)) {
    return {scale->shape.size(), scale->shape.size()};
  }
  if (std::holds_alternative<LayerNorm>(layer.operation) ||
      std::holds_alternative<GroupNorm>(layer.operation)) {
    return {outputs, outputs};
  }
  if (std::holds_alternative<Literal>(layer.operation)) return {layer.shape.size(), 0};
  if (const auto* gather = std::get_if<Gather>(&layer.operation))
    return {static_cast<std::size_t>(gather->table), 0};
  if (const auto* resample = std::get_if<Resample>(&layer.operation)) {
    return {resample->rows.weight_count() + resample->columns.weight_count(), 0};
  }
  if (const auto* attention = std::get_if<Attention>(&layer.operation);
      attention != nullptr && attention->biased) {
    return {0, std::size_t{1} * attention->heads * attention->queries * attention->keys};
  }
  return {};
}

void check_shape(const Shape& shape) {
  if (std::min({shape.channels, shape.height, shape.width}) < 1) {
    fail("the shape {} is empty", to_string(shape));
  }
  if (std::max(shape.height, shape.width) > limits::side || shape.size() > limits::tensor_size) {
    fail("the shape {} is past the limit of {} a side and {} values", to_string(shape),
         limits::side, limits::tensor_size);
  }
}

void require_inputs(std::span<const Shape> inputs, std::size_t count) {
  if (inputs.size() != count) fail("it takes {} input(s), not {}", count, inputs.size());
}

Shape broadcast(const Shape& left, const Shape& right) {
  const auto common = [&](int one, int other) {
    if (one != other && one != 1 && other != 1) {
      fail("it cannot combine {} with {}", to_string(left), to_string(right));
    }
    return std::max(one, other);
  };
  return {common(left.channels, right.channels), common(left.height, right.height),
          common(left.width, right.width)};
}

void check_complete(const Graph& graph) {
  if (graph.layers.empty()) fail("the model has no layers");
  if (graph.outputs.empty()) fail("the model has no outputs");
  for (const Layer& layer : graph.layers) {
    const ParameterCounts counts = parameter_counts(graph, layer);
    std::visit(
        [&](const auto& operation) {
          if constexpr (requires { operation.weights; }) {
            check_values(graph, layer, "weight", operation.weights, counts.weights);
          }
          if constexpr (requires { operation.bias; }) {
            check_values(graph, layer, "bias", operation.bias, counts.bias);
          }
        },
        layer.operation);
  }
}

}  // namespace cnn
