#include "engine/plan/edge.hpp"

#include <algorithm>

#include "ops/layers/softmax.hpp"

namespace cnn {

int tensor_at(const Plan& body, const Holding& holding) {
  return (holding.is_input ? body.inputs : body.outputs)[holding.port];
}

bool needs_edge(const Plan& body, const Holding& holding) {
  const int tensor = tensor_at(body, holding);
  const Tensor& inner = body.tensors[tensor];
  // Kernels load any other layout in vectors, which a caller's memory may not be aligned for.
  const bool lies_alike = holding.layout == planar && inner.layout == planar &&
                          holding.element == Element::f32 && inner.element == Element::f32;
  const auto ports =
      std::ranges::count(body.inputs, tensor) + std::ranges::count(body.outputs, tensor);
  return !lies_alike || holding.rule != EdgeRule{} || ports > 1;
}

Plan plan_edge(const Plan& body, const Holding& holding) {
  const Tensor& inner = body.tensors[tensor_at(body, holding)];
  const Tensor outer = holding.rule.head
                           ? head_records(inner)
                           : Tensor{inner.shape, inner.images, holding.element, holding.layout};
  const Step step{.inputs = {0},
                  .output = 1,
                  .value = static_cast<ValueId>(holding.port),
                  .edge = holding.is_input ? Step::Edge::entry : Step::Edge::exit,
                  .rule = holding.rule};
  return {.device = body.device,
          .tensors = {holding.is_input ? outer : inner, holding.is_input ? inner : outer},
          .wholes = {0, 1},
          .steps = {step},
          .inputs = {0},
          .outputs = {1},
          .open = body.open};
}

}  // namespace cnn
