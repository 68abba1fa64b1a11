#include "graph/domains.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/fail.hpp"
#include "core/overloaded.hpp"
#include "graph/elementwise.hpp"
#include "graph/quantisation.hpp"

namespace cnn {
namespace {

template <class... Kinds>
bool is_one_of(const Layer& layer) {
  return (std::holds_alternative<Kinds>(layer.operation) || ...);
}

Domain domain_of_number(float number) {
  if (number != std::rint(number) || number < 0 || number > 255) return Domain::real;
  return number <= 1 ? Domain::boolean : Domain::byte;
}

Domain domain_of_numbers(const Parameters& numbers) {
  Domain domain = numbers ? Domain::boolean : Domain::real;
  for (std::size_t at = 0; domain != Domain::real && at < numbers->size(); ++at)
    domain = std::max(domain, domain_of_number((*numbers)[at]));
  return domain;
}

/// Only real numbers are clamped, and they hold no integer past a byte for sure.
Domain as_reals(Domain domain, Range clamp = {}) {
  for (const float bound : {clamp.low, clamp.high}) {
    if (std::isfinite(bound)) domain = std::max(domain, domain_of_number(bound));
  }
  return domain == Domain::integer ? Domain::real : domain;
}

bool keeps_truths(const Scale& scale) {
  const auto is_fine = [](float weight, float bias) {
    return std::max(domain_of_number(bias), domain_of_number(weight + bias)) == Domain::boolean;
  };
  return scale.weights && scale.bias && std::ranges::equal(*scale.weights, *scale.bias, is_fine);
}

Domain domain_after(const Elementwise& step, std::span<const Domain> operands) {
  const Domain widest = std::ranges::max(operands);
  const Overloaded after{
      [&](const Activation& activation) {
        using enum Activation::Kind;
        if (activation.kind == is_nan || activation.kind == is_nonzero) return Domain::boolean;
        return activation.kind == identity ? widest : Domain::real;
      },
      [&](const Arithmetic& arithmetic) {
        using enum Arithmetic::Kind;
        const Arithmetic::Kind kind = arithmetic.kind;
        if (kind == equal || kind == less || kind == less_or_equal) return Domain::boolean;
        const bool chooses =
            kind == max || kind == min || (kind == multiply && widest == Domain::boolean);
        return chooses ? widest : Domain::real;
      },
      [&](const Scale& scale) {
        return widest == Domain::boolean && keeps_truths(scale) ? widest : Domain::real;
      },
      [&](const Select& /*select*/) { return std::max(operands[1], operands[2]); }};
  return as_reals(std::visit(after, step.operation), step.clamp);
}

/// That of the last result of a list that starts from real numbers.
Domain domain_after(const ElementwiseList& list, std::span<const Domain> tensors) {
  std::vector<Domain> results{Domain::real};
  for (const Elementwise& step : list) {
    std::vector<Domain> operands;
    operands.reserve(step.operands.size());
    for (const auto [is_tensor, index] : step.operands)
      operands.push_back(is_tensor ? tensors[index] : results[index]);
    results.push_back(domain_after(step, operands));
  }
  return results.back();
}

/// Whether a float holds the number, and so does an int32.
bool is_int32(float number) { return held_as_integer(std::rint(number), true) == number; }

Domain domain_made_by(const Integral& integral) {
  using enum Integral::Kind;
  if (integral.kind >= equal && integral.kind <= less_or_equal) return Domain::boolean;
  return integral.kind == to_real ? Domain::real : Domain::integer;
}

/// Bytes may stand for real numbers, whose sums pass int32.
Domain domain_of_sums(Domain terms) {
  return terms == Domain::integer || terms == Domain::boolean ? Domain::integer : Domain::real;
}

Domain unclamped_domain(const Layer& layer, std::span<const Domain> inputs) {
  const Domain widest = std::ranges::max(inputs);
  const auto joined = [](Join join, Domain domain) {
    return join <= Join::multiply && domain < Domain::integer ? Domain::real : domain;
  };
  const Overloaded after{
      [&](const Convolution& convolution) { return domain_after(convolution.epilogue, inputs); },
      [&](const Pooling& pooling) {
        return pooling.kind == Pooling::Kind::max ? as_reals(widest) : Domain::real;
      },
      [&](const Reduction& reduction) {
        if (is_arg_max(layer)) return Domain::integer;
        return reduction.kind == Reduction::Kind::max ? as_reals(widest) : Domain::real;
      },
      [&](const Resample& resample) {
        return resample.weights && resample.only_copies() ? as_reals(widest) : Domain::real;
      },
      [&](const Pad& pad) {
        if (widest == Domain::integer && is_int32(pad.value)) return widest;
        return std::max(widest, domain_of_number(pad.value));
      },
      [](const Literal& literal) { return domain_of_numbers(literal.weights); },
      [](const Integral& integral) { return domain_made_by(integral); },
      [&](const Gather& gather) {
        return gather.table > 0 ? domain_of_numbers(gather.weights) : inputs[1];
      },
      [&](const Scatter& scatter) { return joined(scatter.join, std::max(inputs[1], inputs[2])); },
      [&](const Scan& /*scan*/) { return domain_of_sums(widest); },
      [&](const auto& /*other*/) {
        if (is_one_of<Rearrange, Pick, Concat, Adjoin>(layer)) return widest;
        return is_one_of<IntegerLiteral, TopK, Suppression, Locate, PoolPlaces>(layer)
                   ? Domain::integer
                   : Domain::real;
      }};
  return std::visit(after, layer.operation);
}

}  // namespace

Domain domain_of(ValueType type) {
  if (is_real(type)) return Domain::real;
  if (type == ValueType::boolean) return Domain::boolean;
  return type == ValueType::uint8 ? Domain::byte : Domain::integer;
}

Domain domain_after(const Graph& graph, const Layer& layer) {
  std::vector<Domain> inputs;
  inputs.reserve(layer.inputs.size());
  for (const ValueId input : layer.inputs) inputs.push_back(graph.domain_of(input));
  if (const std::optional<Elementwise> step = as_elementwise(layer))
    return domain_after(*step, inputs);
  const Domain domain = unclamped_domain(layer, inputs);
  if (layer.clamp == Range{}) return domain;
  if (domain == Domain::integer &&
      !is_one_of<Reduction, Rearrange, Pick, Concat, Adjoin, Pad>(layer))
    fail("it gives integers, which take no clamp");
  return as_reals(domain, layer.clamp);
}

bool steers(const Layer& layer, std::size_t input) {
  if (const auto* integral = std::get_if<Integral>(&layer.operation))
    return integral->kind == Integral::Kind::truncate;
  if (is_one_of<Gather, Scatter>(layer)) return input == 0;
  if (is_one_of<Sampling, RegionPooling>(layer)) return input > 0;
  return is_one_of<TopK, Suppression, Locate, PoolPlaces>(layer);
}

Reading reading_of(const Layer& layer, std::size_t input) {
  if (is_one_of<Integral, Scan, Literal, IntegerLiteral>(layer) || steers(layer, input))
    return Reading::as_stored;
  return layer.domain == Domain::integer && !is_arg_max(layer) ? Reading::integers : Reading::reals;
}

}  // namespace cnn
