#include "ops/conv/block.hpp"

#include <fmt/ranges.h>

#include "ops/base/elementwise.hpp"

namespace cnn {

std::size_t straight_run(std::span<const Member> layers, std::initializer_list<LayerTest> tests) {
  std::size_t length = 0;
  for (const LayerTest& passes : tests) {
    if (length == layers.size()) break;
    const Task& task = layers[length].task;
    const Task* before = length > 0 ? &layers[length - 1].task : nullptr;
    const bool follows =
        before == nullptr || (before->readers == 1 && task.layer.inputs.front() == before->value);
    const bool has_prologue =
        task.convolution() != nullptr && !task.convolution()->prologue.empty();
    if (!follows || task.is_integer() || task.output.element == Element::u8 || has_prologue ||
        !passes(task))
      break;
    ++length;
  }
  return length;
}

bool is_pointwise(const Task& task) {
  const Convolution* convolution = task.convolution();
  return convolution != nullptr && convolution->window == Window{} && convolution->groups == 1 &&
         !convolution->pooled;
}

std::string kernel_input_name(std::size_t input) {
  return input == 0 ? "input" : fmt::format("operand_{}", input);
}

BlockRecipe::BlockRecipe(const Task& group, Settings common, Instructions instructions)
    : recipe{.instructions = instructions},
      group_(&group),
      common_(std::move(common)),
      layers_(group.layers()) {
  for (std::size_t member = 0; member < layers_.size(); ++member) {
    if (layers_[member].convolution() == nullptr) continue;
    add_part(source_of(member), "conv/member.h");
    parameters_.emplace_back(recipe.add(channel_parameters(layers_[member])));
  }
}

Source BlockRecipe::source_of(std::size_t member) const {
  return convolution_source(layers_[member], common_).define("MEMBER", member);
}

std::vector<Argument> BlockRecipe::arguments(std::initializer_list<Argument> more) const {
  std::vector<Argument> all = layer_arguments(*group_);
  all.insert(all.end(), parameters_.begin(), parameters_.end());
  all.insert(all.end(), more);
  return all;
}

Recipe BlockRecipe::finish(Source source, std::string_view file, std::vector<Launch> launches) {
  std::vector<std::string> parameters;
  for (std::size_t member = 0; member < layers_.size(); ++member) {
    if (layers_[member].convolution() == nullptr) continue;
    std::vector<std::string> tensors;
    for (const int tensor : group_->members[member].sources) {
      const bool inner = tensor >= std::ssize(group_->inputs);
      tensors.push_back(inner ? "0" : kernel_input_name(tensor));
    }
    parameters.push_back(fmt::format("global const float* restrict parameters_{}", member));
    source.define_code(
        fmt::format("BUFFERS_{}", member),
        fmt::format("((Buffers){{{{{0}}}, OUTPUT_DATA, UNLESS_STAGED(parameters_{1}), "
                    "{{first_overflow, layer_number + {1}}}}})",
                    fmt::join(tensors, ", "), member));
  }
  source.define(common_).define_code("MEMBER_PARAMETERS",
                                     fmt::format("{}", fmt::join(parameters, ", ")));
  add_part(define_operands(source, *group_), file);
  recipe.source = Source::joined(parts_);
  recipe.launches = std::move(launches);
  return std::move(recipe);
}

}  // namespace cnn
