#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/conv/gpu/tile_product.hpp"
#include "ops/conv/winograd.hpp"

namespace cnn {
namespace {

class GpuWinograd final : public Winograd {
  std::string_view name() const override { return "gpu_winograd"; }

  std::string obstacle(const Task& task) const override {
    if (task.device.largest_work_group < 16) return "it needs work-groups of 16";
    if (task.is_integer()) return "it runs only floats";
    return Winograd::obstacle(task);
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
    // A transform holds a whole patch in registers.
    const int lanes = task.device.has_many_registers ? 4 : 2;
    const auto source = [&](int vector_width) {
      return convolution_source(task, settings)
          .define("VECTOR_WIDTH", vector_width)
          .define("IMAGE_GROUP", 1);
    };
    const Source::Part products_part{source(4), "conv/gpu/gpu_winograd.cl"};
    const Source::Part transforms_part{source(lanes), "conv/gpu/gpu_winograd_transforms.cl"};
    Recipe recipe{lanes == 4 ? Source::joined(std::array{products_part, transforms_part})
                             : products_part.first.text_of(products_part.second)};
    const auto parameters = recipe.add(channel_parameters(task));
    const auto weights = recipe.add(transformed_weights(task, points, product.tile_columns,
                                                        divide_up(outputs, product.tile_columns)));
    const auto patches = recipe.add_scratch(sizeof(float) * task.batch() * tiles * planes * inputs);
    const auto products =
        recipe.add_scratch(sizeof(float) * task.batch() * tiles * planes * outputs);
    const auto transform = [&](const char* kernel, int channels, Scratch planes_of_tiles) {
      Launch launch = launch_over(
          task.device, kernel,
          [=](std::size_t images) { return images * tiles * channels / lanes; },
          convolution_arguments(task, parameters, {planes_of_tiles}));
      if (lanes != 4) launch.source = transforms_part.first.text_of(transforms_part.second);
      return launch;
    };
    recipe.launches = {
        transform("transform_patches", inputs, patches),
        {"multiply_planes",
         product.items(),
         [=](std::size_t images) { return product.tiles(images * tiles, outputs) * planes; },
         {patches, weights, products, ImageCount{}, SizeTable{}}},
        transform("transform_products", outputs, products)};
    return recipe;
  }
};

}  // namespace

const Algorithm& gpu_winograd() {
  static const GpuWinograd algorithm;
  return algorithm;
}

}  // namespace cnn
