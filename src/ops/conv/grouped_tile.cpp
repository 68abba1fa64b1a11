#include "ops/conv/grouped_tile.hpp"

#include "core/arithmetic.hpp"

namespace cnn {

std::string GroupedTile::obstacle(const Task& task) const {
  return task.convolution() == nullptr ? "it runs only convolutions" : "";
}

/// The fewest tiles that span a row of the output, all of one size.
Settings GroupedTile::guess(const Task& task) const {
  const int most = task.device.is_cpu() ? 8 : 4;
  const int width = task.open ? most : task.output.shape.width;
  return {{"rows", divide_up(width, divide_up(width, most))}};
}

SearchSpace GroupedTile::search_space(const Task& /*task*/) const {
  return {{"rows", {1, 2, 3, 4, 5, 6, 7, 8}}};
}

bool GroupedTile::allows(const Task& task, const Settings& settings) const {
  return task.open || settings.at("rows") <= task.output.shape.width;
}

Recipe GroupedTile::tiled_recipe(const Task& task, const Settings& settings, Source source,
                                 Constant parameters, Constant weights) const {
  const Tensor& input = task.input();
  const Shape& shape = task.output.shape;
  Recipe recipe{source.define("GROUP_INPUTS", group_inputs(task))
                    .define("GROUP_OUTPUTS", shape.channels / task.convolution()->groups)
                    .text_of("conv/" + std::string(name()) + ".cl")};
  const auto padding =
      recipe.add(filled_with(std::size_t{1} * input.stored_channels() * size_of(input.element),
                             input.quantisation.zero_point));
  const std::size_t tiles = std::size_t{1} * shape.height *
                            divide_up(shape.width, settings.at("rows")) *
                            (task.output.stored_channels() / vector_width(task.device));
  const auto added_parameters = recipe.add(std::move(parameters));
  recipe.launches = {launch_over(
      task.device, "convolve", [tiles](std::size_t images) { return images * tiles; },
      convolution_arguments(task, added_parameters, {recipe.add(std::move(weights)), padding}))};
  return recipe;
}

}  // namespace cnn
