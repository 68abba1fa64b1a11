#include "graph/elementwise.hpp"

#include "core/overloaded.hpp"

namespace cnn {

std::optional<Elementwise> as_elementwise(const Layer& layer) {
  std::vector<Elementwise::Operand> operands(layer.inputs.size());
  for (int index = 0; index < std::ssize(operands); ++index) operands[index] = {true, index};
  return std::visit(
      [&]<class Kind>(const Kind& operation) -> std::optional<Elementwise> {
        if constexpr (std::is_constructible_v<decltype(Elementwise::operation), Kind>) {
          return Elementwise{operation, operands, layer.clamp};
        }
        return {};
      },
      layer.operation);
}

bool is_monotone(const ElementwiseList& list) {
  const Overloaded keeps_order{
      [](const Activation& activation) {
        using enum Activation::Kind;
        return activation.kind == identity || activation.kind == sigmoid ||
               activation.kind == tanh || (activation.kind == leaky_relu && activation.slope >= 0);
      },
      [](const Scale& scale) {
        return scale.shape.pixels() == 1 && std::ranges::min(*scale.weights) >= 0;
      },
      [](const Arithmetic&) { return false; }};
  return std::ranges::all_of(
      list, [&](const Elementwise& step) { return std::visit(keeps_order, step.operation); });
}

std::optional<int> added_tensor(const ElementwiseList& list, int index) {
  if (index >= std::ssize(list)) return {};
  const auto& [operation, operands, clamp] = list[index];
  const auto* arithmetic = std::get_if<Arithmetic>(&operation);
  if (arithmetic == nullptr || arithmetic->kind != Arithmetic::Kind::add) return {};
  const int side = operands[0].is_tensor ? 0 : 1;
  if (!operands[side].is_tensor || operands[1 - side] != Elementwise::Operand{false, index})
    return {};
  return operands[side].index;
}

bool only_adds(const ElementwiseList& list) {
  for (int index = 0; index < std::ssize(list); ++index) {
    if (!added_tensor(list, index) || list[index].clamp != Range{}) return false;
  }
  return true;
}

}  // namespace cnn
