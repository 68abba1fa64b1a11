#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/layers/row_group.hpp"

namespace cnn {
namespace {

/// Its two floats of moments are then an eighth of the bytes that a slice of 16-bit values has.
constexpr std::size_t slice_pixels = 32;

Recipe prepare_group_norm(const Task& task, const GroupNorm& norm) {
  using namespace argument;
  const Shape& shape = task.output.shape;
  const std::size_t channels = task.output.stored_channels();
  const std::size_t vectors = channels / RowGroup::vector_width_for(task);
  const std::size_t slices = divide_up(shape.pixels(), slice_pixels);
  const RowGroup row_group(task, slices * shape.channels / norm.groups);
  Recipe recipe{.source = row_group.source(task)
                              .define("GROUPS", norm.groups)
                              .define("EPSILON", norm.epsilon)
                              .define("SLICE", static_cast<int>(slice_pixels))
                              .text_of("layers/group_norm.cl"),
                .instructions = row_group.instructions};
  const std::size_t moment_bytes = 2 * sizeof(float) * channels * task.batch();
  const Scratch of_slices = recipe.add_scratch(moment_bytes * slices);
  const Scratch of_groups = recipe.add_scratch(moment_bytes);
  std::vector<Argument> arguments = layer_arguments(task);
  arguments.emplace_back(of_groups);
  arguments.emplace_back(recipe.add(float_constant({norm.weights, norm.bias}, channels)));
  const auto vectors_in = [vectors](std::size_t cells) {
    return [=](std::size_t images) { return images * cells * vectors; };
  };
  recipe.launches = {launch_over(task.device, "slice_moments", vectors_in(slices),
                                 {Input{}, of_slices, ImageCount{}, SizeTable{}}),
                     row_group.launch("group_moments", norm.groups,
                                      {of_slices, of_groups, ImageCount{}, SizeTable{}}),
                     launch_over(task.device, "group_norm", vectors_in(shape.pixels()), arguments)};
  return recipe;
}

}  // namespace

const Algorithm& group_norm() {
  static const SimpleLayer<GroupNorm> algorithm("group_norm", prepare_group_norm);
  return algorithm;
}

}  // namespace cnn
