#include "ops/conv/gpu/unit_recipes.hpp"

#include <fmt/format.h>

#include "core/arithmetic.hpp"
#include "graph/elementwise.hpp"
#include "ops/conv/bundle.hpp"

namespace cnn {
namespace {

/// The input that the epilogue starts by adding, if it has a value for each output; or else 0.
int whole_residual(const Task& task) {
  const std::optional<int> added = added_tensor(task.convolution()->epilogue, 0);
  return added && task.inputs[*added].shape == task.output.shape ? *added : 0;
}

Source tiled_source(const Task& task, const MatrixUnit& unit, const Settings& settings,
                    const Sizes& sizes) {
  const Window& window = task.convolution()->window;
  const int residual = whole_residual(task);
  const int pixel_bytes = task.input().stored_channels() * size_of(unit.element);
  Source source = convolution_source(task, settings, sizes);
  unit.define_in(source)
      .define_code("SLICES", sizes.of(settings.at("slices")))
      .define("CORNERS", corner_count(task))
      .define("GRAIN", std::min(pixel_bytes, piece_bytes))
      .define("PADDED", window.padding != Padding{} || (task.open && tap_count(task) > 1))
      .define("ONE_TAP", tap_count(task) == 1)
      .define("SAME_CELLS", window == Window{} && !task.convolution()->pooled)
      .define("RESIDUAL_INPUT", residual)
      .define("SHEET_CELLS", 0)
      .define("VALUE_ZERO", 0)
      .define("WEIGHT_ZERO", 0);
  if (residual > 0) source.define_code("RESIDUAL", sizes.of(task.inputs[residual]));
  return source;
}

Constant weights_for_unit(const Task& task, const MatrixUnit& unit, const UnitTiling& tiling,
                          const Bundle& bundle) {
  const UnitTiling::Product product = as_unit_product(task, tiling.tile_channels);
  const int chunk = chunk_bytes / size_of(unit.element);
  const int terms = tiling.stages(product) * tiling.depth * chunk;
  const int channels = round_up(product.channels, tiling.tile_channels);
  const auto write = [=, &unit](WeightWriter& writer) {
    const std::vector<UnitTiling::Weight> order = tiling.weight_order(unit);
    for (int tile = 0; tile < channels; tile += tiling.tile_channels) {
      for (int first = 0; first < terms; first += chunk) {
        for (int tap = 0; tap < tiling.row_taps; ++tap) {
          for (const auto [channel, term] : order) {
            bundle.put(writer, tile + channel, (first + term) % bundle.inputs(),
                       (first + term) / bundle.inputs() * tiling.row_taps + tap);
          }
        }
      }
    }
  };
  return packed_weights(
      task,
      fmt::format("{} {} {} {} {} {}", unit.name, tiling.tile_channels, tiling.item_channels,
                  tiling.vector_width, terms, tiling.row_taps),
      std::size_t{1} * channels * terms * tiling.row_taps, write);
}

/// ChannelParameters that turn a product's sums into stored values.
Constant product_parameters(const Task& task) {
  const std::size_t stored = task.output.stored_channels();
  const auto [scale, zero_point] = task.output.quantisation;
  std::vector<float> arrays(3 * stored);
  if (task.is_integer()) {
    std::fill_n(arrays.begin(), stored, zero_point);
    std::ranges::fill(std::span(arrays).subspan(stored, stored),
                      task.input().quantisation.scale * task.inputs[1].quantisation.scale / scale);
  }
  return table_of(std::move(arrays));
}

}  // namespace

UnitTiling::Product as_unit_product(const Task& task, int tile_channels) {
  const int channels = task.output.stored_channels();
  const int bytes = size_of(task.input().element);
  const std::size_t images = task.batch();
  const Shape& shape = task.output.shape;
  if (task.convolution() == nullptr) {
    return {images * shape.height,
            static_cast<std::size_t>(shape.width),
            channels,
            channels,
            task.input().stored_channels() * bytes,
            1,
            false};
  }
  const Window& window = task.convolution()->window;
  const bool can_share_rows = window.size.width == 3 && window.stride.width == 1 &&
                              window.dilation.width == 1 && window.padding.left == 1 &&
                              window.padding.right == 1 && !task.convolution()->pooled;
  return {1,
          images * shape.pixels(),
          channels,
          channels / task.convolution()->groups,
          tap_count(task) * Bundle(task, tile_channels).inputs() * bytes,
          corner_count(task),
          can_share_rows};
}

Recipe convolve_on_unit(const Task& task, const MatrixUnit& unit, const Settings& settings) {
  const UnitTiling tiling = UnitTiling::from(settings);
  const Bundle bundle(task, tiling.tile_channels);
  const int slices = settings.at("slices");
  const std::size_t pixels = task.output.shape.pixels();
  const UnitTiling::Product product = as_unit_product(task, tiling.tile_channels);
  // A stage must not span two taps.
  const bool skips = settings.at("skip_padding") != 0 && product.corners == 1 &&
                     tiling.row_taps == 1 &&
                     bundle.inputs() * size_of(unit.element) % (tiling.depth * chunk_bytes) == 0;

  Source source = tiled_source(task, unit, settings, Sizes::of_maps(task.open));
  bundle.define_in(source).define("SKIP_PADDING", skips);
  Recipe recipe{source.text_of("conv/gpu/gpu_tiled.cl"), unit.instructions};
  const auto parameters = recipe.add(channel_parameters(task));
  const auto weights = recipe.add(weights_for_unit(task, unit, tiling, bundle));
  const std::size_t sums = product.cells * product.corners * slices * product.channels;
  const auto partial_sums = recipe.add_scratch(sizeof(float) * (slices > 1 ? sums : 1));
  const auto groups = [=](std::size_t images) {
    UnitTiling::Product part = product;
    part.cells = round_up(images, skips ? tiling.tile_cells : 1) * pixels;
    return tiling.tiles(part) * slices;
  };
  recipe.launches = {{"convolve", tiling.items(), groups,
                      convolution_arguments(task, parameters, {weights, partial_sums})}};
  if (slices > 1) {
    const std::size_t vectors = pixels * product.channels / tiling.vector_width;
    recipe.launches.push_back(launch_over(
        task.device, "reduce", [=](std::size_t images) { return images * vectors; },
        convolution_arguments(task, parameters, {partial_sums})));
  }
  return recipe;
}

Recipe multiply_on_unit(const Task& task, const MatrixUnit& unit, const Settings& settings) {
  using namespace argument;
  const UnitTiling tiling = UnitTiling::from(settings);
  const UnitTiling::Product product = as_unit_product(task, tiling.tile_channels);
  const Tensor& second = task.inputs[1];
  const Sizes sizes = Sizes::of_shapes(task.open);
  Task pointwise = task;
  pointwise.layer.operation =
      Convolution{.outputs = task.output.shape.channels, .meets_infinity = true};
  pointwise.inputs.resize(1);

  Source source = tiled_source(pointwise, unit, settings, sizes);
  source.define("SLICES", 1)
      .define_code("SHEET_CELLS", sizes.of(task.output.shape.width))
      .define_code("SECOND", sizes.of(second))
      .define_code("BUNDLE_INPUTS", "LAYER.input.stored_channels")
      .define("FIRST_INPUT(output)", 0)
      .define("VALUE_ZERO", task.input().quantisation.zero_point)
      .define("WEIGHT_ZERO", task.is_integer() ? second.quantisation.zero_point - 128 : 0);
  Recipe recipe{source.text_of("conv/gpu/second_as_weights.cl"), unit.instructions};
  const std::size_t matrices = second.shape.height;
  const std::size_t pieces = matrices * round_up(product.channels, tiling.tile_channels) *
                             tiling.stages(product) * tiling.depth * (chunk_bytes / piece_bytes);
  const auto weights = recipe.add_scratch(task.batch() * pieces * piece_bytes);
  const auto groups = [=](std::size_t images) {
    UnitTiling::Product part = product;
    part.sheets = images * matrices;
    return tiling.tiles(part);
  };
  const auto order = recipe.add(table_of(tiling.weight_order(unit)));
  const auto parameters = recipe.add(product_parameters(task));
  recipe.launches = {
      launch_over(task.device, "order_weights", [=](std::size_t images) { return images * pieces; },
                  {Input{1}, order, weights, ImageCount{}, SizeTable{}}),
      {"convolve", tiling.items(), groups,
       convolution_arguments(pointwise, parameters, {weights, recipe.add_scratch(sizeof(float))})}};
  return recipe;
}

}  // namespace cnn
