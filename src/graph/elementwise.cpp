#include "graph/elementwise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

#include "core/narrow_float.hpp"
#include "core/overloaded.hpp"

namespace cnn {
namespace {

double low_bits(double whole, double bits, bool is_signed) {
  const double modulus = std::exp2(bits);
  const double rest = std::remainder(whole, modulus) + 0.0;
  if (is_signed) return rest == modulus / 2 ? -rest : rest;
  return rest < 0 ? rest + modulus : rest;
}

double converted(const Integral& integral, double value) {
  if (integral.kind == Integral::Kind::to_real)
    return integral.checked && static_cast<float>(value) != value ? std::nan("") : value;
  const double whole = held_as_integer(std::trunc(value), true);
  return std::isnan(whole) && !integral.checked ? -0x1p31 : whole;
}

std::int32_t low_bits_of_power(std::int64_t base, std::int64_t exponent) {
  std::uint32_t product = 1;
  for (auto square = static_cast<std::uint32_t>(base); exponent > 0;
       exponent /= 2, square *= square)
    product *= exponent % 2 == 1 ? square : 1;
  return static_cast<std::int32_t>(product);
}

}  // namespace

double evaluate(const Activation& activation, double x) {
  using enum Activation::Kind;
  const double parameter = activation.parameter;
  const auto soft = [&] { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); };
  switch (activation.kind) {
    case identity:
      break;
    case leaky_relu:
      return x < 0 ? parameter * x : x;
    case sigmoid:
      return 1 / (1 + std::exp(-x));
    case tanh:
      return std::tanh(x);
    case hard_swish:
      return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case reciprocal:
      return 1 / x;
    case gelu:
      return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case gelu_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case mish:
      return x * std::tanh(soft());
    case elu:
      return x < 0 ? parameter * std::expm1(x) : x;
    case softplus:
      return soft();
    case erf:
      return std::erf(x);
    case exp:
      return std::exp(x);
    case log:
      return std::log(x);
    case sqrt:
      return std::sqrt(x);
    case power:
      return std::pow(x, parameter);
    case abs:
      return std::abs(x);
    case sign:
      return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case floor:
      return std::floor(x);
    case ceil:
      return std::ceil(x);
    case truncate:
      return std::trunc(x) + 0.0;  // An integer has no -0.
    case round:
      return std::rint(x);
    case quantise:  // In float32, as ONNX has it: that decides which values are ties.
      return std::rint(static_cast<float>(x) / activation.parameter) * parameter;
    case sin:
      return std::sin(x);
    case cos:
      return std::cos(x);
    case is_nan:
      return static_cast<double>(std::isnan(x));
    case is_nonzero:
      return static_cast<double>(x != 0);
    case replace_nan:
      return std::isnan(x) ? parameter : x;
    case to_half:
      return from_fp16(to_fp16(static_cast<float>(x)));
    case to_bfloat16:
      return std::isnan(x) ? x : from_bf16(to_bf16(static_cast<float>(x)));
    case wrap:
    case wrap_signed:
      return low_bits(x, parameter, activation.kind == wrap_signed);
  }
  return x;
}

double evaluate(const Arithmetic& arithmetic, double left, double right) {
  using enum Arithmetic::Kind;
  switch (arithmetic.kind) {
    case add:
      break;
    case subtract:
      return left - right;
    case multiply:
      return left * right;
    case divide:
      return left / right;
    case quotient:  // The half changes nothing for whole numbers. On noise, kernels must agree too.
      return std::trunc((left + std::copysign(0.5, left)) / right) + 0.0;
    case raise:
      return std::pow(left, right);
    case max:
      return std::isnan(right) ? right : std::max(left, right);
    case min:
      return std::isnan(right) ? right : std::min(left, right);
    case equal:
      return static_cast<double>(left == right);
    case less:
      return static_cast<double>(left < right);
    case less_or_equal:
      return static_cast<double>(left <= right);
    case mask:
      return right != 0 ? left : 0;
    case remainder:
      return std::fmod(left, right);
  }
  return left + right;
}

double held_as_integer(double whole, bool checked) {
  const double low = low_bits(whole, 32, true);
  return checked && low != whole ? std::nan("") : low;
}

double evaluate(const Integral& integral, double left, double right) {
  using enum Integral::Kind;
  const double undefined = std::nan("");
  const auto held = [&](double whole) { return held_as_integer(whole, integral.checked); };
  if (integral.kind == truncate || integral.kind == to_real) return converted(integral, left);
  if (std::isnan(held_as_integer(left, true) + held_as_integer(right, true))) return undefined;
  const auto a = static_cast<std::int64_t>(left);
  const auto b = static_cast<std::int64_t>(right);
  const auto narrowed = [&](std::int64_t whole) -> double {
    return integral.checked && !std::in_range<std::int32_t>(whole)
               ? undefined
               : static_cast<std::int32_t>(whole);
  };
  switch (integral.kind) {
    case subtract:
      return held(left - right);
    case multiply:
      return narrowed(a * b);
    case quotient:
      return b == 0 ? undefined : narrowed(a / b);
    case remainder:
      return b == 0 ? undefined : narrowed(a % b);
    case modulo:
      return b == 0 ? undefined : narrowed((a % b + b) % b);
    case raise:
      if (b < 0 || integral.checked) return held(std::trunc(std::pow(left, right)));
      return low_bits_of_power(a, b);
    case max:
      return std::max(left, right);
    case min:
      return std::min(left, right);
    case bits_and:
      return narrowed(a & b);
    case bits_or:
      return narrowed(a | b);
    case bits_xor:
      return narrowed(a ^ b);
    case same:
      return a == b ? left : undefined;
    case place:
      return a < -b || a >= b ? 0x1p31 - 1 : left + (a < 0 ? right : 0);
    case equal:
      return static_cast<double>(a == b);
    case less:
      return static_cast<double>(a < b);
    case less_or_equal:
      return static_cast<double>(a <= b);
    default:
      return held(left + right);
  }
}

const Activation* as_activation(const Layer& layer, Activation::Kind kind) {
  const auto* activation = std::get_if<Activation>(&layer.operation);
  return activation != nullptr && activation->kind == kind ? activation : nullptr;
}

bool is_arithmetic(const Layer& layer, Arithmetic::Kind kind) {
  const auto* arithmetic = std::get_if<Arithmetic>(&layer.operation);
  return arithmetic != nullptr && arithmetic->kind == kind;
}

const Scale* as_uniform_scale(const Layer& layer) {
  const auto* scale = std::get_if<Scale>(&layer.operation);
  return scale != nullptr && scale->shape.size() == 1 && layer.clamp == Range{} ? scale : nullptr;
}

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
               activation.kind == tanh || activation.kind == quantise ||
               (activation.kind == leaky_relu && activation.parameter >= 0);
      },
      [](const Scale& scale) {
        return scale.shape.pixels() == 1 && std::ranges::min(*scale.weights) >= 0;
      },
      [](const auto&) { return false; }};
  return std::ranges::all_of(
      list, [&](const Elementwise& step) { return std::visit(keeps_order, step.operation); });
}

bool step_jumps(const Elementwise& step) {
  const Overloaded has_steps{
      [](const Activation& activation) {
        using enum Activation::Kind;
        constexpr std::array kinds{sign,       floor,   ceil,        truncate, round,      quantise,
                                   is_nonzero, to_half, to_bfloat16, wrap,     wrap_signed};
        return std::ranges::count(kinds, activation.kind) > 0;
      },
      [](const Arithmetic& arithmetic) {
        using enum Arithmetic::Kind;
        constexpr std::array kinds{quotient, equal, less, less_or_equal, mask, remainder};
        return std::ranges::count(kinds, arithmetic.kind) > 0;
      },
      [](const auto&) { return false; }};
  return std::visit(has_steps, step.operation);
}

bool jumps(const ElementwiseList& list) { return std::ranges::any_of(list, step_jumps); }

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
