#include "ops/base/elementwise.hpp"

#include <fmt/core.h>

#include <array>

#include "core/overloaded.hpp"
#include "graph/elementwise.hpp"

namespace cnn {
namespace {

/// A scale's weights are its first image, and its bias the second.
Tensor scale_tensor(const Scale& scale) { return {.shape = scale.shape, .images = 2}; }

/// Where `tensor` has more padding channels than `operand`, those read the operand's last ones.
std::string channel_in(const Tensor& operand, const Tensor& tensor) {
  if (operand.stored_channels() >= tensor.stored_channels()) return "channel";
  return fmt::format("min((int)(channel), {} - VECTOR_WIDTH)", operand.stored_channels());
}

std::string activation_call(const Activation& activation, const std::string& value) {
  constexpr std::array functions{"", "leaky_relu", "sigmoid", "tanh", "hard_swish", "reciprocal"};
  const bool sloped = activation.kind == Activation::Kind::leaky_relu;
  return fmt::format("{}({}{})", functions.at(static_cast<std::size_t>(activation.kind)), value,
                     sloped ? ", " + literal(activation.slope) : "");
}

}  // namespace

Source& define_operands(Source& source, const Task& task) {
  std::string parameters;
  std::string names;
  for (std::size_t index = 1; index < task.inputs.size(); ++index) {
    parameters += fmt::format(", global const void* restrict operand_{}", index);
    names += fmt::format(", operand_{}", index);
  }
  const bool narrow = task.output.element != Element::f32;
  return source.define_code("AND_OPERAND_PARAMETERS", parameters)
      .define_code("AND_OPERANDS", names)
      .define("APPROXIMATE", narrow && !task.device.is_cpu());
}

std::vector<Argument> layer_arguments(const Task& task) {
  using namespace argument;
  std::vector<Argument> arguments(task.inputs.size());
  for (int index = 0; index < std::ssize(arguments); ++index) arguments[index] = Input{index};
  const Number offset{task.output.first_channel * size_of(task.output.element)};
  arguments.insert(arguments.end(),
                   {Output{}, offset, OverflowFlag{}, LayerNumber{}, ImageCount{}});
  return arguments;
}

std::string ListWriter::stored_operand(int input, const Tensor& tensor) const {
  return fmt::format("OPERAND_AT(buffers, {}, {}, cell, {})", input, literal(inputs_[input]),
                     channel_in(inputs_[input], tensor));
}

std::string ListWriter::expression(const Elementwise& step, const Tensor& tensor) {
  const auto operand = [&](int side) {
    const auto [is_tensor, index] = step.operands[side];
    if (!is_tensor) return fmt::format("result_{}", index);
    return fmt::format("DEQUANTISE({}, {})", literal(inputs_[index]),
                       stored_operand(index, tensor));
  };
  const Overloaded write{
      [&](const Activation& activation) { return activation_call(activation, operand(0)); },
      [&](const Arithmetic& arithmetic) {
        return fmt::format("{} {} {}", operand(0), "+-*/"[static_cast<int>(arithmetic.kind)],
                           operand(1));
      },
      [&](const Scale& scale) {
        const Tensor constants = scale_tensor(scale);
        scales_.emplace_back(size_, scale);
        size_ += constants.size();
        return fmt::format("scaled({}, {}, (buffers).parameters + {}, cell, {})", operand(0),
                           literal(constants), scales_.back().first, channel_in(constants, tensor));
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
  return code +
         fmt::format("x = without_padding({}, channel, result_{}); ", literal(tensor), list.size());
}

std::string ListWriter::on_stored_values(const ElementwiseList& list, const Tensor& tensor) const {
  std::string code;
  for (int step = 0; step < std::ssize(list); ++step) {
    const int input = added_tensor(list, step).value();
    const auto [scale, zero_point] = inputs_[input].quantisation;
    code += fmt::format("x = fma({} - {}, (Floats){}, x); ", stored_operand(input, tensor),
                        zero_point, literal(scale / tensor.quantisation.scale));
  }
  return code;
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
