#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/conv/gpu/tile_product.hpp"

namespace cnn {
namespace {

class GpuDirect final : public Algorithm {
  std::string_view name() const override { return "gpu_direct"; }

  std::string obstacle(const Task& task) const override {
    if (task.device.largest_work_group < 16) return "it needs work-groups of 16";
    return obstacle_to_one_product(task);
  }

  std::vector<Layout> reads(const Task& task, int input) const override {
    return narrow_or_channels_last(task, input);
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    SearchSpace space = TileProduct::search_space();
    space["slices"] = {1, 2, 4, 8, 16, 32};
    space["skip_padding"] = {0, 1};
    return space;
  }

  bool allows(const Task& task, const Settings& settings) const override {
    return TileProduct::from(settings).fits(task.device);
  }

  static int slices_for(const Task& task, const TileProduct& product) {
    const std::size_t tiles =
        product.tiles(task.batch() * position_count(task), task.output.stored_channels());
    const int steps = tap_count(task) * task.input().shape.channels / product.depth;
    int slices = 1;
    while (slices < 32 && steps >= 8 * slices &&
           tiles * slices < std::size_t{2} * task.device.info.compute_units)
      slices *= 2;
    return slices;
  }

  Settings guess(const Task& task) const override {
    const TileProduct product = TileProduct::guess(task.device, task.batch() * position_count(task),
                                                   task.output.stored_channels());
    Settings settings = product.settings();
    settings["slices"] = slices_for(task, product);
    settings["skip_padding"] = !task.open && !task.convolution()->pooled &&
                               padding_share(task) > 0.1 && task.batch() >= 4 * product.tile_rows;
    return settings;
  }

  Settings resized(const Task& task, const Settings& settings) const override {
    Settings best = settings;
    if (task.open) best["slices"] = slices_for(task, TileProduct::from(settings));
    return best;
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const TileProduct product = TileProduct::from(settings);
    const int slices = settings.at("slices");
    const bool skips = settings.at("skip_padding") != 0 && !task.convolution()->pooled;
    const int image_group = skips ? product.tile_rows : 1;
    const int columns = task.output.stored_channels();
    const auto rows = [=, each = position_count(task)](std::size_t images) {
      return round_up(images, image_group) * each;
    };

    Recipe recipe{convolution_source(task, settings)
                      .define("VECTOR_WIDTH", 4)
                      .define_code("SLICES", Sizes::of_maps(task.open).of(slices))
                      .define("IMAGE_GROUP", image_group)
                      .text_of("conv/gpu/gpu_direct.cl")};
    const auto parameters = recipe.add(channel_parameters(task));
    const auto weights =
        recipe.add(weights_in_panels(task, product.tile_columns, task.input().stored_channels()));
    const std::size_t sums = rows(task.batch()) * slices * round_up(columns, product.tile_columns);
    const auto partial_sums = recipe.add_scratch(sizeof(float) * (slices > 1 ? sums : 1));

    recipe.launches = {
        {"convolve", product.items(),
         [=](std::size_t images) { return product.tiles(rows(images), columns) * slices; },
         convolution_arguments(task, parameters, {weights, partial_sums})}};
    if (slices > 1) {
      const int corners = corner_count(task);
      recipe.launches.push_back(launch_over(
          task.device, "reduce",
          [=](std::size_t images) { return rows(images) / corners * columns / 4; },
          convolution_arguments(task, parameters, {partial_sums})));
    }
    return recipe;
  }
};

}  // namespace

const Algorithm& gpu_direct() {
  static const GpuDirect algorithm;
  return algorithm;
}

}  // namespace cnn
