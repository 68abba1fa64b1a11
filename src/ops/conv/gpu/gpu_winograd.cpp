#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/conv/gpu/tile_product.hpp"
#include "ops/conv/winograd.hpp"

namespace cnn {
namespace {

class GpuWinograd final : public Winograd {
  std::string_view name() const override { return "gpu_winograd"; }

  std::string objection(const Task& task) const override {
    if (task.device.largest_work_group < 16) return "it needs work-groups of 16";
    if (task.is_integer()) return "it runs only floats";
    return Winograd::objection(task);
  }

  bool suits(const Task& task) const override {
    const std::size_t tiles = task.batch() * tiles_per_image(task, cheapest_points(task));
    return task.input().shape.channels >= 32 && task.output.shape.channels >= 32 && tiles >= 16;
  }

  SearchSpace search_space(const Task& task) const override {
    SearchSpace space = TileProduct::search_space();
    space["points"] = possible_points(task);
    return space;
  }

  bool allows(const Task& task, const Settings& settings) const override {
    return TileProduct::from(settings).fits(task.device);
  }

  Settings guess(const Task& task) const override {
    const int points = cheapest_points(task);
    const std::size_t tiles = task.batch() * tiles_per_image(task, points);
    const std::size_t rows = tiles < 128 ? tiles : tiles * points * points;
    Settings settings =
        TileProduct::guess(task.device, rows, task.output.stored_channels()).settings();
    settings["points"] = points;
    return settings;
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    using namespace argument;
    const TileProduct product = TileProduct::from(settings);
    const int points = settings.at("points");
    const int planes = points * points;
    const int inputs = task.input().stored_channels();
    const int outputs = task.output.stored_channels();
    const std::size_t tiles = tiles_per_image(task, points);
    const auto quads_of = [tiles](int channels) {
      return [=](std::size_t images) { return images * tiles * channels / 4; };
    };

    Recipe recipe{convolution_source(task, settings)
                      .define("VECTOR_WIDTH", 4)
                      .define("IMAGE_GROUP", 1)
                      .text_of("conv/gpu/gpu_winograd.cl")};
    const auto parameters = recipe.add(channel_parameters(task));
    const auto weights = recipe.add(transformed_weights(task, points, product.tile_columns,
                                                        divide_up(outputs, product.tile_columns)));
    const auto patches = recipe.add_scratch(sizeof(float) * task.batch() * tiles * planes * inputs);
    const auto products =
        recipe.add_scratch(sizeof(float) * task.batch() * tiles * planes * outputs);
    recipe.launches = {
        launch_over(task.device, "transform_patches", quads_of(inputs),
                    convolution_arguments(task, parameters, {patches})),
        {"multiply_planes",
         product.items(),
         [=](std::size_t images) { return product.tiles(images * tiles, outputs) * planes; },
         {patches, weights, products, ImageCount{}}},
        launch_over(task.device, "transform_products", quads_of(outputs),
                    convolution_arguments(task, parameters, {products}))};
    return recipe;
  }
};

}  // namespace

const Algorithm& gpu_winograd() {
  static const GpuWinograd algorithm;
  return algorithm;
}

}  // namespace cnn
