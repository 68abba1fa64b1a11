#include "engine/check/own_data.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "core/narrow_float.hpp"
#include "core/overloaded.hpp"

namespace cnn {
namespace {

/// About how large the noise in a tensor is.
float usual_size(const Tensor& tensor) {
  return tensor.element == Element::u8 ? 128 * tensor.quantisation.scale : 1;
}

class OwnData {
 public:
  void replace(Task& task) {
    for (Member& member : task.members) replace(member.task);
    if (!task.members.empty()) return;
    const Overloaded replace_in{
        [&](Convolution& convolution) { replace(convolution, task); },
        [&](Attention& attention) {
          attention.scale = std::clamp(attention.scale, 0x1p-6F, 1.F);
          draw(attention.bias, 0, 1);
        },
        [&](Pad& pad) { pad.value = is_moderate(pad.value) ? pad.value : 0; },
        [&](Literal& literal) { draw(literal.weights, 0, usual_size(task.output)); },
        [&](Gather& gather) { draw(gather.weights, 0, usual_size(task.output)); },
        [](Resample&) {},  // Its weights are only geometry.
        [&](auto& operation) { replace_values(operation); }};
    std::visit(replace_in, task.layer.operation);
    moderate(task.layer.clamp);
  }

 private:
  static bool is_moderate(float value) {
    return value == 0 || (std::abs(value) >= 0x1p-6F && std::abs(value) <= 0x1p10F);
  }

  /// One that lets nearly nothing through would leave nothing to compare.
  static void moderate(Range& clamp) {
    if (clamp.high - clamp.low < 0x1p-6F) clamp = {-1, 1};
  }

  /// Every precision holds these numbers exactly.
  void draw(Parameters& parameters, float centre, float reach) {
    if (!parameters) return;
    std::uniform_real_distribution<float> uniform(centre - reach, centre + reach);
    std::vector<float> values(parameters->size());
    for (float& value : values) value = from_bf16(to_bf16(uniform(generator_)));
    parameters = share(std::move(values));
  }

  void replace(Convolution& convolution, const Task& task) {
    const auto terms = static_cast<float>(convolution.weights->size()) / convolution.outputs;
    float gain = usual_size(task.output) / usual_size(task.input());
    if (!task.is_integer()) gain = std::clamp(gain, 0x1p-4F, 0x1p4F);
    draw(convolution.weights, 0, gain * std::sqrt(3 / terms));
    draw(convolution.bias, 0, usual_size(task.output) / 4);
    for (ElementwiseList* list : {&convolution.prologue, &convolution.epilogue}) {
      for (Elementwise& step : *list) {
        std::visit([&](auto& operation) { replace_values(operation); }, step.operation);
        moderate(step.clamp);
      }
    }
  }

  template <class Kind>
  void replace_values(Kind& operation) {
    if constexpr (requires { operation.weights, operation.bias; }) {
      draw(operation.weights, 1, 0.5F);
      draw(operation.bias, 0, 0.25F);
    }
    if constexpr (requires { operation.epsilon; })
      operation.epsilon = std::clamp(operation.epsilon, 1e-12F, 1.F);
  }

  static void replace_values(Activation& activation) {
    using enum Activation::Kind;
    constexpr std::array gentle{identity, leaky_relu, sigmoid,  tanh, hard_swish, gelu, gelu_tanh,
                                mish,     elu,        softplus, erf,  abs,        sin,  cos};
    if (std::ranges::count(gentle, activation.kind) == 0) activation = {abs};
    if (std::abs(activation.parameter) > 4) activation.parameter = 1;
  }

  static void replace_values(Arithmetic& arithmetic) {
    using enum Arithmetic::Kind;
    constexpr std::array gentle{add, subtract, multiply, max, min};
    if (std::ranges::count(gentle, arithmetic.kind) == 0) arithmetic.kind = subtract;
  }

  std::mt19937 generator_;
};

}  // namespace

Step with_own_data(Step step) {
  // Exact integer arithmetic has no rounding for weights to bring out.
  if (step.task && step.choice.algorithm->exact_scaling() == nullptr) OwnData().replace(*step.task);
  if (step.rule.pixels) {
    PixelRule& rule = *step.rule.pixels;
    for (std::size_t channel = 0; channel < rule.mean.size(); ++channel) {
      rule.mean[channel] = 100 + 10 * static_cast<float>(channel % 8);
      rule.deviation[channel] = 64;
    }
  }
  return step;
}

}  // namespace cnn
