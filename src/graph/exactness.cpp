#include "graph/exactness.hpp"

#include <algorithm>
#include <cmath>

#include "core/narrow_float.hpp"
#include "graph/domains.hpp"
#include "graph/elementwise.hpp"
#include "graph/memo.hpp"
#include "graph/quantisation.hpp"

namespace cnn {
namespace {

constexpr float smallest_normal_half = 0x1p-14F;

template <class... Kinds>
bool is_any(const Layer& layer) {
  return (std::holds_alternative<Kinds>(layer.operation) || ...);
}

bool is_activation_among(const Elementwise& step, std::initializer_list<Activation::Kind> kinds) {
  const auto* activation = std::get_if<Activation>(&step.operation);
  return activation != nullptr && std::ranges::count(kinds, activation->kind) > 0;
}

bool is_arithmetic_among(const Elementwise& step, std::initializer_list<Arithmetic::Kind> kinds) {
  const auto* arithmetic = std::get_if<Arithmetic>(&step.operation);
  return arithmetic != nullptr && std::ranges::count(kinds, arithmetic->kind) > 0;
}

/// Its results are sums of many products, or are normalised.
bool starts_afresh(const Layer& layer) {
  return is_any<Convolution, Dense, MatrixProduct, Attention, Softmax, LayerNorm, GroupNorm,
                LocalResponseNorm>(layer);
}

/// The stake in an operand, given that in the result.
Stake stake_before(const Elementwise& step, std::size_t operand, Stake after) {
  using enum Activation::Kind;
  // A quantised model's own results differ by a step between any two engines.
  if (is_activation_among(step, {sigmoid, tanh, gelu, gelu_tanh, mish, softplus, erf, exp, sin, cos,
                                 quantise, is_nan}))
    return Stake::none;
  if (step_jumps(step)) return Stake::step;
  const bool has_pole =
      is_activation_among(step, {reciprocal, log, sqrt}) ||
      (is_activation_among(step, {power}) && std::get<Activation>(step.operation).parameter < 1) ||
      is_arithmetic_among(step,
                          {operand == 0 ? Arithmetic::Kind::raise : Arithmetic::Kind::divide});
  return has_pole ? std::max(after, Stake::pole) : after;
}

/// Raises the stakes of the tensors that a convolution's list reads. Returns that of its start.
Stake through_list(const ElementwiseList& list, const Layer& layer, std::vector<Stake>& stakes) {
  std::vector<Stake> results(list.size() + 1);
  for (std::size_t number = list.size(); number > 0; --number) {
    const Elementwise& step = list[number - 1];
    for (std::size_t side = 0; side < step.operands.size(); ++side) {
      const auto [is_tensor, index] = step.operands[side];
      Stake& stake = is_tensor ? stakes[layer.inputs[index]] : results[index];
      stake = std::max(stake, stake_before(step, side, results[number]));
    }
  }
  return results.front();
}

Stake stake_in_input(const Layer& layer, std::size_t input, Stake after) {
  if (const std::optional<Elementwise> step = as_elementwise(layer))
    return stake_before(*step, input, after);
  if (is_arg_max(layer) || steers(layer, input)) return Stake::step;
  if (starts_afresh(layer) || is_any<Literal, IntegerLiteral, Sampling, RegionPooling>(layer))
    return Stake::none;
  return is_any<Reduction, Pooling>(layer) && after == Stake::pole ? Stake::none : after;
}

/// The largest size among those that are finite.
float largest_of(const Graph& graph, const Parameters& constants) {
  if (const Extremes known = extremes_of(graph, constants); known.are_finite())
    return std::max(-known.range.low, known.range.high);
  return *remembered(graph.memo, Memo::Key("largest finite").of(constants), [&] {
    float largest = 0;
    for (const float value : *constants) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    return largest;
  });
}

/// A trained tensor has values near 0 that do not matter. One that has only such values does.
bool strains_half(const Graph& graph, const Parameters& constants) {
  return !suits_half(largest_of(graph, constants));
}

bool has_huge(const Graph& graph, const Parameters& constants) {
  return largest_of(graph, constants) > largest_fp16;
}

bool strains_half(Range clamp) { return !suits_half(clamp.low) || !suits_half(clamp.high); }

/// Whether ordinary operands can give a result that 16 bits do not hold.
bool widens(const Graph& graph, const Elementwise& step, const Layer& layer) {
  using enum Activation::Kind;
  using enum Arithmetic::Kind;
  if (strains_half(step.clamp)) return true;
  if (const auto* scale = std::get_if<Scale>(&step.operation))
    return strains_half(graph, scale->weights) ||
           (scale->shape.size() == 1 && strains_half(graph, scale->bias)) ||
           has_huge(graph, scale->bias);
  if (is_arithmetic_among(step, {multiply})) {
    const auto [left, right] = std::pair(step.operands[0], step.operands[1]);
    return left == right || (left.is_tensor && right.is_tensor &&
                             layer.inputs[left.index] == layer.inputs[right.index]);
  }
  if (is_activation_among(step, {replace_nan}))
    return !suits_half(std::get<Activation>(step.operation).parameter);
  return is_arithmetic_among(step, {divide, quotient, raise}) ||
         is_activation_among(step, {reciprocal, exp, power, floor, ceil, truncate, round, to_half,
                                    to_bfloat16, wrap, wrap_signed});
}

bool has_tiny_weights(const Graph& graph, const Layer& layer) {
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  if (convolution == nullptr || !convolution->weights) return false;
  // A layer scale starts at 1e-6, beside a shortcut that outweighs what it loses.
  if (added_tensor(convolution->epilogue, 0)) return false;
  const auto is_tiny = [](float weight) { return std::abs(weight) < smallest_normal_half; };
  return is_tiny(convolution->weights->front()) &&
         is_tiny(largest_of(graph, convolution->weights)) &&
         strains_half(graph, convolution->weights);
}

bool widens(const Graph& graph, const Layer& layer) {
  const auto widening = [&](const Elementwise& step) { return widens(graph, step, layer); };
  if (strains_half(layer.clamp)) return true;
  if (const std::optional<Elementwise> step = as_elementwise(layer)) return widening(*step);
  if (const auto* convolution = std::get_if<Convolution>(&layer.operation))
    return std::ranges::any_of(convolution->epilogue, widening);
  if (is_any<Scan>(layer)) return true;
  if (const auto* scatter = std::get_if<Scatter>(&layer.operation))
    return scatter->join <= Join::multiply;
  if (const auto* gather = std::get_if<Gather>(&layer.operation)) return gather->table > 0;
  if (const auto* pad = std::get_if<Pad>(&layer.operation)) return !suits_half(pad->value);
  if (const auto* pooling = std::get_if<Pooling>(&layer.operation))
    return pooling->kind == Pooling::Kind::sum;
  if (const auto* literal = std::get_if<Literal>(&layer.operation))
    return has_huge(graph, literal->weights) ||
           (layer.shape.size() == 1 && strains_half(graph, literal->weights));
  const auto* reduction = std::get_if<Reduction>(&layer.operation);
  return reduction != nullptr && reduction->kind != Reduction::Kind::mean &&
         reduction->kind != Reduction::Kind::max;
}

/// The factors of the large products, which are why 16 bits were asked for.
std::vector<bool> factors_of(const Graph& graph) {
  std::vector<bool> factors(graph.last() + 1);
  for (const Layer& layer : graph.layers) {
    const auto* convolution = std::get_if<Convolution>(&layer.operation);
    if (convolution != nullptr && convolution->prologue.empty()) factors[layer.inputs[0]] = true;
    if (!is_any<MatrixProduct, Attention>(layer)) continue;
    for (std::size_t input = 0; input < std::min(layer.inputs.size(), Attention::first_term);
         ++input)
      factors[layer.inputs[input]] = true;
  }
  return factors;
}

/// The inputs whose large values make large results.
std::vector<ValueId> sources_of_size(const Layer& layer) {
  std::vector<ValueId> sources;
  if (starts_afresh(layer) || is_any<Literal>(layer)) return sources;
  for (std::size_t input = 0; input < layer.inputs.size(); ++input) {
    if (!steers(layer, input)) sources.push_back(layer.inputs[input]);
  }
  return sources;
}

/// The values that no sum of many products follows, whose own rounding would hide theirs.
std::vector<bool> tail_of(const Graph& graph) {
  std::vector<bool> in_tail(graph.last() + 1, true);
  for (ValueId value = graph.last(); !graph.is_input(value); --value) {
    const Layer& layer = graph.layer_of(value);
    if (in_tail[value] && !starts_afresh(layer)) continue;
    for (const ValueId input : layer.inputs) in_tail[input] = false;
  }
  return in_tail;
}

/// Whether it has constants for each pixel, as a detector's anchors are. A place in a picture needs
/// more digits than the offset that is added to it.
bool applies_grid(const Layer& layer) {
  const auto has_grid = [](const Elementwise& step) {
    const auto* scale = std::get_if<Scale>(&step.operation);
    return scale != nullptr && scale->shape.pixels() > 1;
  };
  if (const std::optional<Elementwise> step = as_elementwise(layer)) return has_grid(*step);
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  return convolution != nullptr && std::ranges::any_of(convolution->epilogue, has_grid);
}

bool only_moves(const Layer& layer) {
  return is_any<Rearrange, Pick, Concat, Adjoin, Gather>(layer);
}

/// Values that are chosen from wide ones, as a detector's boxes are, keep their digits while they
/// are only moved, on the way to the choice and after it.
void widen_around_gathers(const Graph& graph, const std::vector<bool>& factors,
                          std::vector<bool>& wide) {
  std::vector<bool> has_digits = wide;
  std::vector<bool> is_near(wide.size());
  for (ValueId value = graph.first_layer(); value <= graph.last(); ++value) {
    const Layer& layer = graph.layer_of(value);
    if (!only_moves(layer) || factors[value]) continue;
    for (const ValueId source : sources_of_size(layer)) {
      if (has_digits[source]) has_digits[value] = true;
      if (has_digits[source] && (is_near[source] || is_any<Gather>(layer))) is_near[value] = true;
    }
  }
  for (ValueId value = graph.last(); !graph.is_input(value); --value) {
    if (!is_near[value] || !only_moves(graph.layer_of(value))) continue;
    wide[value] = true;
    for (const ValueId source : sources_of_size(graph.layer_of(value)))
      is_near[source] = has_digits[source];
  }
}

}  // namespace

std::vector<bool> made_of_integers(const Graph& graph) {
  const std::vector<bool> factors = factors_of(graph);
  std::vector<bool> made(graph.last() + 1);
  for (ValueId value = 0; value <= graph.last(); ++value) {
    made[value] = graph.domain_of(value) == Domain::integer;
    if (graph.is_input(value) || graph.domain_of(value) != Domain::real || factors[value]) continue;
    const Layer& layer = graph.layer_of(value);
    const auto is_whole_map = [&](ValueId input) {
      return made[input] && graph.shape_of(input).size() >= layer.shape.size();
    };
    const auto is_made = [&](ValueId input) { return made[input]; };
    made[value] = is_any<Arithmetic>(layer) ? std::ranges::any_of(layer.inputs, is_whole_map)
                                            : std::ranges::any_of(sources_of_size(layer), is_made);
  }
  return made;
}

std::vector<Stake> stakes_of(const Graph& graph, Stake of_outputs) {
  std::vector<Stake> stakes(graph.last() + 1);
  for (const GraphOutput& output : graph.outputs) stakes[output.value] = of_outputs;
  for (ValueId value = graph.last(); !graph.is_input(value); --value) {
    const Layer& layer = graph.layer_of(value);
    const auto lift = [&](std::size_t input, Stake stake) {
      stakes[layer.inputs[input]] = std::max(stakes[layer.inputs[input]], stake);
    };
    if (const auto* convolution = std::get_if<Convolution>(&layer.operation)) {
      through_list(convolution->epilogue, layer, stakes);
      lift(0, through_list(convolution->prologue, layer, stakes));
    }
    for (std::size_t input = 0; input < layer.inputs.size(); ++input)
      lift(input, stake_in_input(layer, input, stakes[value]));
  }
  return stakes;
}

bool suits_half(float value) {
  const float size = std::abs(value);
  return size == 0 || !std::isfinite(size) ||
         (size >= smallest_normal_half && size <= largest_fp16);
}

std::vector<bool> wide_values(const Graph& graph, bool in_half) {
  const std::vector<Stake> stakes = stakes_of(graph);
  const std::vector<bool> factors = factors_of(graph);
  std::vector<bool> wide(graph.last() + 1);
  for (ValueId value = graph.first_layer(); in_half && value <= graph.last(); ++value) {
    const Layer& layer = graph.layer_of(value);
    if (has_tiny_weights(graph, layer)) wide[layer.inputs[0]] = true;
  }
  const std::vector<bool> in_tail = tail_of(graph);
  // What is wide for the sake of its readers alone does not make all that follows it wide.
  std::vector<bool> grown = made_of_integers(graph);
  for (ValueId value = 0; value <= graph.last(); ++value) {
    if (!graph.is_input(value)) {
      const Layer& layer = graph.layer_of(value);
      // A factor for each channel or pixel, as a norm has, brings a map to an ordinary size.
      const auto passes_on = [&](ValueId input) {
        return grown[input] && (graph.shape_of(input) == layer.shape ||
                                !is_arithmetic(layer, Arithmetic::Kind::multiply));
      };
      const bool inherits = std::ranges::any_of(sources_of_size(layer), passes_on);
      const bool grows = inherits || widens(graph, layer) ||
                         (in_half && has_tiny_weights(graph, layer)) ||
                         (in_tail[value] && applies_grid(layer));
      if (is_arg_max(layer) || (grows && !factors[value])) grown[value] = true;
    }
    wide[value] = wide[value] || grown[value] || stakes[value] == Stake::step ||
                  (stakes[value] == Stake::pole && !factors[value]);
  }
  widen_around_gathers(graph, factors, wide);
  return wide;
}

}  // namespace cnn
