#include "graph/logits.hpp"

#include <numeric>

#include "graph/memo.hpp"

namespace cnn {
namespace {

/// The logit of what never happens. It must be finite, and its exponential is all but 0 in fp32.
constexpr float impossible_logit = -100;

/// In int8, the unbounded range keeps a value in floats.
ValueId append_in_floats(Graph& graph, Operation operation, std::vector<ValueId> inputs,
                         Range clamp = {}) {
  const auto is_of_logits = [](const Layer& layer) { return layer.name.starts_with("logits#"); };
  std::string name =
      "logits#" + std::to_string(std::ranges::count_if(graph.layers, is_of_logits) + 1);
  return graph.append(
      {std::move(name), std::move(operation), std::move(inputs), clamp, {}, Range{}});
}

Scale times_plus(const Graph& graph, float weight, float bias) {
  return {{1, 1, 1}, filled(graph, 1, weight), filled(graph, 1, bias)};
}

void keep_in_floats(Graph& graph, ValueId value) {
  if (graph.calibrated(value)) graph.calibrated(value) = Range{};
}

}  // namespace

ValueId append_logits_of_probabilities(Graph& graph, ValueId probabilities, Head head) {
  keep_in_floats(graph, probabilities);
  const auto logarithm_of = [&](const Scale& scale) {
    const ValueId positive = append_in_floats(graph, scale, {probabilities}, relu);
    return append_in_floats(graph, Activation{Activation::Kind::log}, {positive},
                            {.low = impossible_logit});
  };
  const ValueId in_favour = logarithm_of(times_plus(graph, 1, 0));
  if (head == Head::softmax) return in_favour;
  const ValueId against = logarithm_of(times_plus(graph, -1, 1));
  return append_in_floats(graph, Arithmetic{Arithmetic::Kind::subtract}, {in_favour, against});
}

ValueId append_logits_of_class(Graph& graph, ValueId class_number) {
  keep_in_floats(graph, class_number);
  const ValueId ranked = graph.layer_of(class_number).inputs.front();
  const Shape classes = graph.shape_of(ranked);
  const Parameters numbers = remembered(graph.memo, Memo::Key("classes").with(classes), [&] {
    std::vector<float> counted(classes.size());
    std::iota(counted.begin(), counted.end(), 0.F);
    return counted;
  });
  const Scale distance{classes, filled(graph, classes.size(), -1), numbers};
  ValueId value = append_in_floats(graph, distance, {class_number});
  value = append_in_floats(graph, Activation{Activation::Kind::abs}, {value}, {0, 1});
  value = append_in_floats(graph, times_plus(graph, impossible_logit, 0), {value});
  return append_in_floats(graph, Arithmetic{Arithmetic::Kind::add}, {ranked, value});
}

ValueId append_two_classes(Graph& graph, ValueId score) {
  Layer pair{graph.layer_of(score).name + "#classes", Pad{.before = {1, 0, 0}}, {score}};
  if (const auto& range = graph.calibrated(score))
    pair.calibrated = {std::min(range->low, 0.F), std::max(range->high, 0.F)};
  return graph.append(pair);
}

}  // namespace cnn
