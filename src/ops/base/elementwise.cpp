#include "ops/base/elementwise.hpp"

#include <fmt/format.h>

#include <array>

#include "core/overloaded.hpp"
#include "graph/elementwise.hpp"

namespace cnn {
namespace {

/// A scale's weights are its first image, and its bias the second.
Tensor scale_tensor(const Scale& scale) { return {.shape = scale.shape, .images = 2}; }

/// In the order of the kinds. {0} is the value, and {1} the parameter or the second value.
constexpr std::array activation_code{"({0})",
                                     "leaky_relu({0}, {1})",
                                     "sigmoid({0})",
                                     "tanh({0})",
                                     "hard_swish({0})",
                                     "reciprocal({0})",
                                     "gelu({0})",
                                     "gelu_tanh({0})",
                                     "mish({0})",
                                     "elu({0}, {1})",
                                     "softplus({0})",
                                     "erf({0})",
                                     "exp({0})",
                                     "log({0})",
                                     "square_root({0})",
                                     "power({0}, {1})",
                                     "fabs({0})",
                                     "signum({0})",
                                     "floor({0})",
                                     "ceil({0})",
                                     "trunc({0}) + 0.0f",
                                     "rint({0})",
                                     "quantise({0}, {1})",
                                     "sin({0})",
                                     "cos({0})",
                                     "one_where(isnan({0}))",
                                     "one_where({0} != 0)",
                                     "replace_nan({0}, {1})",
                                     "to_half({0})",
                                     "to_bfloat16({0})",
                                     "low_bits({0}, {1}, false)",
                                     "low_bits({0}, {1}, true)"};
constexpr std::array arithmetic_code{"{0} + {1}",
                                     "{0} - {1}",
                                     "{0} * {1}",
                                     "divided({0}, {1})",
                                     "quotient({0}, {1})",
                                     "pow({0}, {1})",
                                     "maximum({0}, {1})",
                                     "minimum({0}, {1})",
                                     "one_where({0} == {1})",
                                     "one_where({0} < {1})",
                                     "one_where({0} <= {1})",
                                     "masked({0}, {1})",
                                     "fmod({0}, {1})"};

std::string filled_in(const auto& code, auto kind, const std::string& first,
                      const std::string& second) {
  return fmt::format(fmt::runtime(code.at(static_cast<std::size_t>(kind))), first, second);
}

std::string start_of(const std::string& buffer, const Tensor& tensor) {
  if (tensor.first_channel == 0) return buffer;
  return fmt::format("((global const uchar*){} + {})", buffer,
                     tensor.first_channel * size_of(tensor.element));
}

}  // namespace

Source& define_operands(Source& source, const Task& task) {
  std::string parameters;
  std::string names;
  for (std::size_t index = 1; index < task.inputs.size(); ++index) {
    parameters += fmt::format(", global const void* restrict operand_{}", index);
    names += ", " + start_of(fmt::format("operand_{}", index), task.inputs[index]);
  }
  const bool narrow = task.output.element != Element::f32;
  return source.define_code("AND_OPERAND_PARAMETERS", parameters)
      .define_code("INPUT_DATA", start_of("input", task.input()))
      .define_code("AND_OPERANDS", names)
      .define("APPROXIMATE", narrow && !task.device.is_cpu());
}

std::vector<Argument> layer_arguments(const Task& task) {
  using namespace argument;
  std::vector<Argument> arguments(task.inputs.size());
  for (int index = 0; index < std::ssize(arguments); ++index) arguments[index] = Input{index};
  const Number offset{task.output.first_channel * size_of(task.output.element)};
  arguments.insert(arguments.end(),
                   {Output{}, offset, OverflowFlag{}, LayerNumber{}, ImageCount{}, SizeTable{}});
  return arguments;
}

/// Where `tensor` has more padding channels than `operand`, those read the operand's last ones.
std::string ListWriter::channel_in(const Tensor& operand, const Tensor& tensor) const {
  if (operand.stored_channels() >= tensor.stored_channels() &&
      (!sizes_.may_change() || operand.shape.channels == tensor.shape.channels))
    return "channel";
  return fmt::format("min((int)(channel), {} - VECTOR_WIDTH)",
                     sizes_.of_channels(operand.stored_channels()));
}

std::string ListWriter::stored_operand(int input, const Tensor& tensor) const {
  return fmt::format("OPERAND_AT(buffers, {}, {}, cell, {})", input,
                     sizes_.of_operand(inputs_[input]), channel_in(inputs_[input], tensor));
}

std::string ListWriter::expression(const Elementwise& step, const Tensor& tensor) {
  const auto operand = [&](int side) {
    const auto [is_tensor, index] = step.operands[side];
    if (!is_tensor) return fmt::format("result_{}", index);
    return fmt::format("DEQUANTISE({}, {})", sizes_.of(inputs_[index]),
                       stored_operand(index, tensor));
  };
  const Overloaded write{
      [&](const Activation& activation) {
        return filled_in(activation_code, activation.kind, operand(0),
                         literal(activation.parameter));
      },
      [&](const Arithmetic& arithmetic) {
        return filled_in(arithmetic_code, arithmetic.kind, operand(0), operand(1));
      },
      [&](const Select& /*select*/) {
        return fmt::format("chosen({}, {}, {})", operand(0), operand(1), operand(2));
      },
      [&](const Scale& scale) {
        const Tensor constants = scale_tensor(scale);
        scales_.emplace_back(size_, scale);
        size_ += constants.size();
        return fmt::format("scaled({}, {}, (buffers).parameters + {}, cell, {})", operand(0),
                           sizes_.of_operand(constants),
                           sizes_.of(static_cast<int>(scales_.back().first)),
                           channel_in(constants, tensor));
      }};
  return std::visit(write, step.operation);
}

std::string ListWriter::on_real_values(const ElementwiseList& list, const Tensor& tensor) {
  if (list.empty()) return "";
  std::string code = "const Floats result_0 = x; ";
  for (std::size_t index = 0; index < list.size(); ++index) {
    const Range clamp = list[index].clamp;
    code += fmt::format("const Floats result_{} = clamp_to({}, {}, {}); ", index + 1,
                        expression(list[index], tensor), literal(clamp.low), literal(clamp.high));
  }
  return code + fmt::format("x = without_padding({}, channel, result_{}); ", sizes_.of(tensor),
                            list.size());
}

std::string ListWriter::on_stored_values(const ElementwiseList& list, const Tensor& tensor) const {
  std::string code;
  for (int step = 0; step < std::ssize(list); ++step) {
    const int input = added_tensor(list, step).value();
    const auto [scale, zero_point] = inputs_[input].quantisation;
    code += fmt::format("x = fma({} - {}, (Floats){}, x); ", stored_operand(input, tensor),
                        sizes_.of(static_cast<float>(zero_point)),
                        sizes_.of(scale / tensor.quantisation.scale));
  }
  return code;
}

Constant ListWriter::constants() const {
  return {sizeof(float) * size_,
          [lists = *this](std::span<std::byte> data) {
            std::ranges::fill(data, std::byte{});
            lists.write_constants(data);
          },
          key()};
}

ConstantKey ListWriter::key() const {
  ConstantKey made{fmt::format("{} floats", size_)};
  for (const auto& [first, scale] : scales_) {
    made.packing += fmt::format(", {} at {}", to_string(scale.shape), first);
    made.sources.insert(made.sources.end(), {scale.weights, scale.bias});
  }
  return made;
}

void ListWriter::write_constants(std::span<std::byte> buffer) const {
  for (const auto& [first, scale] : scales_) {
    const Tensor constants = scale_tensor(scale);
    const auto pixels = static_cast<int>(scale.shape.pixels());
    for (int index = 0; index < std::ssize(*scale.weights); ++index) {
      for (const int image : {0, 1}) {
        write_element(constants.element, buffer,
                      first + constants.offset_of(image, index / pixels, 0, index % pixels),
                      (*(image == 0 ? scale.weights : scale.bias))[index]);
      }
    }
  }
}

}  // namespace cnn
