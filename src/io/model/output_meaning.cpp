#include "io/model/output_meaning.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "graph/elementwise.hpp"
#include "reference/reference.hpp"

namespace cnn {
namespace {

constexpr std::size_t most_tried_layers = 256;
constexpr std::size_t most_tried_values = 1 << 20;  ///< For each trial.
/// Probabilities may have been rounded to a byte or to bfloat16.
constexpr double probability_tolerance = 5e-3;

/// Whether its results do not come from training. Weights that only pick, add or average pass.
bool is_fixed_function(const Layer& layer) {
  return std::visit(
      [](const auto& operation) {
        // A description is read before its weights.
        if constexpr (requires { operation.weights; }) {
          if (operation.weights == nullptr) return false;
        }
        if constexpr (requires { operation.outputs; }) {
          return operation.weights->size() <= most_tried_values &&
                 std::ranges::all_of(*operation.weights, [](float each) { return each >= 0; }) &&
                 std::ranges::all_of(*operation.bias, [](float each) { return each == 0; });
        } else {
          return !requires { operation.epsilon; }
          &&!requires { operation.heads; };
        }
      },
      layer.operation);
}

bool finds_class(const Layer& layer) {
  const auto* reduction = std::get_if<Reduction>(&layer.operation);
  return reduction != nullptr && (reduction->kind == Reduction::Kind::first_max ||
                                  reduction->kind == Reduction::Kind::last_max);
}

/// Whether a head could be built on it. Logits that merely happen to be small have no such layer.
bool may_squash(const Layer& layer) {
  if (layer.clamp == Range{0, 1} || std::holds_alternative<Softmax>(layer.operation)) return true;
  if (const auto* activation = std::get_if<Activation>(&layer.operation)) {
    using enum Activation::Kind;
    return std::ranges::count(std::array{sigmoid, tanh, erf, exp, softplus, reciprocal, power},
                              activation->kind) > 0;
  }
  const auto* arithmetic = std::get_if<Arithmetic>(&layer.operation);
  using enum Arithmetic::Kind;
  return finds_class(layer) ||
         (arithmetic != nullptr &&
          std::ranges::count(std::array{divide, raise, equal, less, less_or_equal},
                             arithmetic->kind) > 0);
}

/// The layers between a row and the last learned ones, and the values that they start from.
struct Ending {
  std::set<ValueId> layers;
  std::set<ValueId> sources;
  std::size_t values = 0;  ///< Of all those, for one image.

  Ending(const Graph& graph, ValueId row) : values(graph.shape_of(row).size()) {
    for (std::set<ValueId> waiting{row}; !waiting.empty();) {
      const ValueId value = waiting.extract(std::prev(waiting.end())).value();
      if (graph.is_input(value) || !takes(graph, graph.layer_of(value))) {
        sources.insert(value);
        continue;
      }
      layers.insert(value);
      waiting.insert(graph.layer_of(value).inputs.begin(), graph.layer_of(value).inputs.end());
    }
  }

  /// Every value, from sources of noise that is mild for some images and wild for others.
  [[nodiscard]] std::map<ValueId, Maps> tried(const Graph& graph) const {
    const auto images = static_cast<int>(std::clamp<std::size_t>(16'384 / values, 4, 64));
    std::mt19937 random(1);
    std::map<ValueId, Maps> maps;
    for (const ValueId source : sources) {
      const Range bounds = graph.is_input(source) ? Range{} : graph.layer_of(source).clamp;
      maps[source] = generate(images, graph.shape_of(source), [&](int image, int, int, int) {
        const double noise = std::ldexp(static_cast<double>(random()), -31) - 1;
        return std::clamp<double>(std::ldexp(noise, image % 4 * 2), bounds.low, bounds.high);
      });
    }
    for (const ValueId value : layers) {
      std::vector<Maps> inputs;
      for (const ValueId input : graph.layer_of(value).inputs) inputs.push_back(maps.at(input));
      maps[value] = reference::run(graph.layer_of(value), inputs);
    }
    return maps;
  }

 private:
  bool takes(const Graph& graph, const Layer& layer) {
    std::size_t more = 0;
    for (const ValueId input : layer.inputs) more += graph.shape_of(input).size();
    if (layers.size() == most_tried_layers || values + more > most_tried_values ||
        !is_fixed_function(layer))
      return false;
    values += more;
    return true;
  }
};

Maps as_row(Maps maps) {
  maps.shape = {static_cast<int>(maps.shape.size()), 1, 1};
  return maps;
}

Maps through(const Operation& operation, const Maps& maps) {
  const std::array inputs{as_row(maps)};
  return reference::run({.operation = operation, .shape = inputs.front().shape}, inputs);
}

/// NaN if either holds one.
double largest_gap(const Maps& one, const Maps& other) {
  double largest = 0;
  for (std::size_t at = 0; at < one.values.size(); ++at) {
    const double gap = std::abs(one.values[at] - other.values[at]);
    if (std::isnan(gap)) return gap;
    largest = std::max(largest, gap);
  }
  return largest;
}

/// The value of which the row is the softmax or the sigmoid, or the logarithm of that.
std::optional<OutputMeaning> logits_behind(const Graph& graph, const std::map<ValueId, Maps>& maps,
                                           ValueId row) {
  const std::array results{maps.at(row), through(Activation{Activation::Kind::exp}, maps.at(row))};
  const std::size_t size = maps.at(row).shape.size();
  std::optional<OutputMeaning> best;
  double least = probability_tolerance;
  for (const auto& [value, logits] : maps) {
    if (logits.shape.size() != size || value == row || graph.is_input(value)) continue;
    for (const Head head : {Head::softmax, Head::sigmoid}) {
      if (head == Head::softmax && size == 1) continue;
      const Maps expected = head == Head::softmax
                                ? through(Softmax{}, logits)
                                : through(Activation{Activation::Kind::sigmoid}, logits);
      for (const Maps& result : results) {
        // Of those that agree as well, the earliest has had no maximum taken off.
        if (const double gap = largest_gap(expected, result); gap < least) {
          least = gap - 1e-9;
          best = {value, Scores::logits, head};
        }
      }
    }
  }
  return best;
}

/// Softmax for shares of a whole, such as 1 or 100, and sigmoid for other values from 0 to 1.
std::optional<Head> head_of_probabilities(const Maps& row) {
  if (!std::ranges::all_of(row.values, [](double value) { return value > -1e-6; })) return {};
  const std::size_t size = row.shape.size();
  std::vector<double> sums;
  for (std::span rest(row.values); !rest.empty(); rest = rest.subspan(size))
    sums.push_back(std::reduce(rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(size)));
  const auto [least, most] = std::ranges::minmax(sums);
  if (size > 1 && most - least < probability_tolerance * most) return Head::softmax;
  if (std::ranges::max(row.values) < 1 + 1e-6) return Head::sigmoid;
  return {};
}

/// A head that is one layer names its logits exactly. A quantised file rounds what it gives.
std::optional<OutputMeaning> plain_head(const Graph& graph, ValueId value) {
  while (!graph.is_input(value) &&
         as_activation(graph.layer_of(value), Activation::Kind::quantise) != nullptr)
    value = graph.layer_of(value).inputs.front();
  if (graph.is_input(value)) return {};
  const Layer& last = graph.layer_of(value);
  if (last.clamp != Range{} || graph.is_input(last.inputs.front())) return {};
  if (std::holds_alternative<Softmax>(last.operation) && last.shape.pixels() == 1 &&
      last.shape.channels > 1)
    return OutputMeaning{last.inputs.front(), Scores::logits, Head::softmax};
  if (as_activation(last, Activation::Kind::sigmoid) != nullptr)
    return OutputMeaning{last.inputs.front(), Scores::logits, Head::sigmoid};
  return {};
}

}  // namespace

std::optional<OutputMeaning> meaning_of_row(const Graph& graph, ValueId row) {
  if (const auto plain = plain_head(graph, row)) return plain;
  const Ending ending(graph, row);
  const auto squashes = [&](ValueId value) {
    return !graph.is_input(value) && may_squash(graph.layer_of(value));
  };
  if (std::ranges::none_of(ending.layers, squashes) &&
      std::ranges::none_of(ending.sources, squashes))
    return OutputMeaning{row};
  if (ending.values > most_tried_values) return OutputMeaning{row};

  const std::map<ValueId, Maps> maps = ending.tried(graph);
  bool from_classes = false;
  for (const ValueId value : ending.layers) {
    if (!finds_class(graph.layer_of(value))) continue;
    from_classes = true;
    if (graph.shape_of(value).size() == 1 && maps.at(value).values == maps.at(row).values)
      return OutputMeaning{value, Scores::class_number};
  }
  if (const auto logits = logits_behind(graph, maps, row)) return logits;
  if (const auto head = head_of_probabilities(maps.at(row)))
    return OutputMeaning{row, Scores::probabilities, head};
  return from_classes ? std::nullopt : std::optional(OutputMeaning{row});
}

}  // namespace cnn
