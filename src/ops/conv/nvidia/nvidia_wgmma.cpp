#include <bit>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/nvidia/wgmma.hpp"

namespace cnn {
namespace {

/// The sizes of cl/conv/nvidia/nvidia_wgmma.cl that follow from a task and a number of images.
struct RowTiling {
  RowTiling(const Task& task, int images)
      : width(task.input().shape.width),
        tap_columns(task.convolution()->window.size.width),
        share_weights(task.output.shape.channels <= 64 && images == 8),
        block_images(share_weights ? 2 * images : images),
        block_channels(share_weights ? 64 : 128),
        channel_blocks(divide_up(task.output.stored_channels(), block_channels)),
        rows(task.output.shape.height) {}

  [[nodiscard]] std::size_t tiles(std::size_t images) const {
    return divide_up(images, block_images) * rows * channel_blocks;
  }

  [[nodiscard]] bool ring_fits(int stages, bool skip_columns) const {
    const int border = tap_columns > 1 && !skip_columns ? 1 : 0;
    const int pixels = stages * (width + border) + border;
    return chunk_bytes * (pixels * block_images + stages * tap_columns * block_channels) <=
           ring_bytes;
  }

  int width;
  int tap_columns;
  bool share_weights;
  int block_images;
  int block_channels;
  int channel_blocks;
  int rows;
};

class NvidiaWgmma final : public Algorithm {
  /// Of one instruction, whose columns are pixels times images.
  static constexpr int most_columns = 256;

  std::string_view name() const override { return "nvidia_wgmma"; }

  std::string obstacle(const Task& task) const override {
    std::string reason = obstacle_to_tensor_cores(task, Instructions::wgmma);
    if (!reason.empty()) return reason;
    if (task.open) return "it needs maps of a fixed size";
    if (task.convolution()->groups > 1) return "it does not take groups";
    const Window& window = task.convolution()->window;
    if (window != same_3x3 && window != Window{})
      return "it needs a 1x1 or padded 3x3 window of stride 1";
    const int width = task.input().shape.width;
    if (width > most_columns / 8 || !has_shape(task, width * (width > 16 ? 8 : 16))) {
      return "a row of the map does not make one instruction";
    }
    return task.input().quantisation.zero_point != 0 ? "it needs an input whose zero point is 0"
                                                     : "";
  }

  static bool has_shape(const Task& task, int columns) {
    return columns > 0 && columns <= most_columns && (!task.is_integer() || columns % 16 == 0);
  }

  /// Against nvidia_gemm it loads a third as much for a 3x3 window, but only whole instructions of
  /// 256 columns pay for its layout. Dense layers follow such maps.
  bool suits(const Task& task) const override {
    const auto width = static_cast<unsigned>(task.input().shape.width);
    const bool pays = std::has_single_bit(width) &&
                      (tap_count(task) > 1 || task.input().shape.pixels() == 1) &&
                      task.inputs.size() == 1 && task.convolution()->prologue.empty();
    if (!pays && task.device.has(Instructions::tensor_maps)) return false;
    const std::size_t tiles = RowTiling(task, guess(task).at("images")).tiles(task.batch());
    return task.input().shape.channels >= 32 && task.output.shape.channels >= 32 &&
           task.batch() >= 64 && 3 * tiles >= std::size_t{2} * task.device.info.compute_units;
  }

  std::vector<Layout> reads(const Task& task, int input) const override {
    const Layout tiled = image_tiled(task.inputs[input].element);
    return input == 0 ? std::vector{tiled} : std::vector{tiled, channels_last};
  }

  std::vector<Layout> writes(const Task& task) const override {
    return {image_tiled(task.output.element), channels_last};
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"images", {8, 16, 32, 64, 128, 256}},
            {"stages", {3, 4, 5, 6, 8}},
            {"skip_columns", {0, 1}},
            {"head_start", {0, 1, 2, 3}}};
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const int images = settings.at("images");
    const bool skip_columns = settings.at("skip_columns") != 0;
    const RowTiling tiling(task, images);
    const int chunks =
        divide_up(task.input().shape.channels * size_of(task.input().element), chunk_bytes);
    return has_shape(task, tiling.width * images) &&
           (!skip_columns ||
            (tiling.tap_columns > 1 && tiling.width > 1 && has_shape(task, images))) &&
           tiling.ring_fits(settings.at("stages"), skip_columns) &&
           settings.at("head_start") <= (task.convolution()->prologue.empty() ? chunks : 0);
  }

  Settings guess(const Task& task) const override {
    const int width = task.input().shape.width;
    int images = most_columns;
    while (width * images > most_columns) images /= 2;
    const auto too_few_tiles = [&] {
      return 10 * RowTiling(task, images).tiles(task.batch()) <
             std::size_t{9} * task.device.info.compute_units;
    };
    while (too_few_tiles() && images > 16 && width * images > 64) images /= 2;

    Settings settings{{"images", images}, {"stages", 3}, {"skip_columns", 0}, {"head_start", 0}};
    const auto prefer = [&](const std::string& name, int value) {
      Settings changed = settings;
      changed[name] = value;
      if (allows(task, changed)) settings = changed;
    };
    prefer("skip_columns", width <= 4 ? 1 : 0);
    for (const int stages : {4, 5, 6}) prefer("stages", stages);
    prefer("head_start", 1);
    return settings;
  }

  static Constant tiled_weights(const Task& task, const RowTiling& tiling) {
    const int piece = piece_bytes / size_of(task.input().element);
    const int chunks = task.input().stored_channels() / (4 * piece);
    const int taps = tap_count(task);
    const int matrices = tiling.channel_blocks * taps * chunks;
    const int matrix_size = tiling.block_channels * 4 * piece;
    return packed_weights(task, fmt::format("slabs {}", tiling.block_channels),
                          std::size_t{1} * matrices * matrix_size, [=](WeightWriter& writer) {
                            for (int matrix = 0; matrix < matrices; ++matrix) {
                              const int block = matrix / (taps * chunks);
                              const int slab = matrix % (taps * chunks) / tiling.tap_columns;
                              const int tap =
                                  slab / chunks * tiling.tap_columns + matrix % tiling.tap_columns;
                              for (int index = 0; index < matrix_size / piece; ++index) {
                                const int output = block * tiling.block_channels +
                                                   channel_in_row(index / 32 * 8 + index % 8);
                                const int first_input = (slab % chunks * 4 + index / 8 % 4) * piece;
                                for (int input = 0; input < piece; ++input)
                                  writer.put(output, first_input + input, tap);
                              }
                            }
                          });
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const int images = settings.at("images");
    const RowTiling tiling(task, images);
    const int columns = tiling.width * images;
    const auto product = [&](int count) {
      return wgmma_code(task.input().element, count, Left::weights);
    };
    Recipe recipe{
        convolution_source(task, settings)
            .define("WIDTH", tiling.width)
            .define("TAP_COLUMNS", tiling.tap_columns)
            .define("SHARE_WEIGHTS", tiling.share_weights)
            .define_code("MULTIPLY_ROW(sums, left, right)", product(columns))
            .define_code("MULTIPLY_END(sums, left, right)", product(images))
            .define_code("MULTIPLY_MIDDLE(sums, left, right)", product(columns - 2 * images))
            .text_of("conv/nvidia/nvidia_wgmma.cl"),
        Instructions::wgmma};
    const auto parameters = recipe.add(channel_parameters(task));
    const auto weights = recipe.add(tiled_weights(task, tiling));
    recipe.launches = {persistent_launch(
        task.device, [=](std::size_t count) { return tiling.tiles(count); },
        convolution_arguments(task, parameters, {weights}))};
    return recipe;
  }
};

}  // namespace

const Algorithm& nvidia_wgmma() {
  static const NvidiaWgmma algorithm;
  return algorithm;
}

}  // namespace cnn
