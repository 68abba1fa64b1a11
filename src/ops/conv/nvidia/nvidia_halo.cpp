#include <utility>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/nvidia/gemm_tiling.hpp"

namespace cnn {
namespace {

class NvidiaHalo final : public Algorithm {
  static constexpr int box_width = 8;
  static constexpr int swizzle_bytes = 1024;

  std::string_view name() const override { return "nvidia_halo"; }

  std::string obstacle(const Task& task) const override {
    constexpr int most_taps = 25;  // They are unrolled.
    constexpr int widest = 128;
    if (std::string reason = obstacle_to_tensor_cores(task, Instructions::tensor_maps);
        !reason.empty())
      return reason;
    const Convolution& convolution = *task.convolution();
    const Task seen = task.with_input_layout(channels_last);
    if (convolution.window.stride != Extent{} || tap_count(task) < 2 || tap_count(task) > most_taps)
      return "it takes only windows of 2 to 25 taps, of stride 1";
    if (!convolution.prologue.empty() || GemmTiling::is_gathered(seen))
      return "it takes only what a tensor map can load as it is";
    if (task.output.shape.channels > widest || !allows(task, {{"rows", 128}, {"stages", 2}}))
      return "its weights and two patches must fit local memory";
    return obstacle_to_one_product(task);
  }

  /// Where there are tiles to make up for loading all the weights, and little of them is wasted.
  bool suits(const Task& task) const override {
    const GemmTiling tiling = tiling_of(task, guess(task));
    const std::size_t tiles = tiling.tiles(task.batch());
    return std::cmp_greater_equal(tiles, task.device.info.compute_units) &&
           2 * tiles * tiling.rows <= 3 * task.batch() * position_count(task);
  }

  bool reads_any_part() const override { return true; }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"rows", {128, 256}}, {"stages", {2, 3, 4, 6}}, {"head_start", {0, 1}}};
  }

  static GemmTiling tiling_of(const Task& task, const Settings& settings) {
    const int rows = settings.at("rows");
    GemmTiling tiling(task.with_input_layout(channels_last), rows,
                      round_up(task.output.shape.channels, 16), 1, false);
    if (tiling.chunks > 1) {  // Smaller ones leave more room for the weights.
      tiling.row_bytes = chunk_bytes;
      tiling.chunks = divide_up(tiling.segment_bytes, chunk_bytes);
    }
    tiling.box = {box_width, rows / box_width, 1};
    return tiling;
  }

  static Extent patch_of(const Task& task, const GemmTiling& tiling) {
    const Extent span = task.convolution()->window.span();
    return {tiling.box.height + span.height - 1, box_width + span.width - 1};
  }

  static int stages_bytes(const Task& task, const GemmTiling& tiling, int stages) {
    const std::int64_t weights =
        std::int64_t{tap_count(task)} * tiling.chunks * tiling.columns * tiling.row_bytes;
    const int patch = round_up(patch_of(task, tiling).area() * tiling.row_bytes, swizzle_bytes);
    return stages * patch +
           round_up(static_cast<int>(std::min<std::int64_t>(weights, ring_bytes)), swizzle_bytes);
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const GemmTiling tiling = tiling_of(task, settings);
    const Extent patch = patch_of(task, tiling);
    return std::max(patch.height, patch.width) <= longest_box_side &&
           stages_bytes(task, tiling, settings.at("stages")) <= ring_bytes - 4 * swizzle_bytes;
  }

  /// Tall tiles have less halo, unless they reach further past the map.
  Settings guess(const Task& task) const override {
    Settings best{{"rows", 128}, {"stages", 2}, {"head_start", 1}};
    Settings tall = best;
    tall["rows"] = 256;
    tall["stages"] = 3;
    const auto lines = [&](const Settings& settings) {
      const GemmTiling tiling = tiling_of(task, settings);
      return divide_up(tiling.tiles(task.batch()), task.device.info.compute_units) *
             (tiling.box.height + 3);
    };
    if (allows(task, tall) && lines(tall) < lines(best)) best = tall;
    for (const SearchSpace space = search_space(task); const int stages : space.at("stages")) {
      Settings deeper = best;
      deeper["stages"] = stages;
      if (allows(task, deeper)) best = deeper;
    }
    return best;
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const GemmTiling tiling = tiling_of(task, settings);
    const Extent patch = patch_of(task, tiling);
    Source source = convolution_source(task, settings);
    source.define(staged_parameters({task}, stages_bytes(task, tiling, settings.at("stages"))));
    tiling.define_products(source, task, false);
    define_gemm_finish(source, task, tiling.rows * tiling.columns, tiling.run);
    source.define({{"columns", tiling.columns},
                   {"taps", tap_count(task)},
                   {"chunk_count", tiling.chunks},
                   {"box_width", tiling.box.width},
                   {"box_height", tiling.box.height},
                   {"box_images", 1},
                   {"patch_width", patch.width},
                   {"patch_height", patch.height}});
    Recipe recipe{source.text_of("conv/nvidia/nvidia_halo.cl"), Instructions::tensor_maps};
    const auto parameters = recipe.add(channel_parameters(task));
    const auto weights = recipe.add(tiling.weights(task));
    const auto map = recipe.add(tensor_map());
    recipe.launches = {
        describing_launch(task, map),
        persistent_launch(
            task.device, [tiling](std::size_t images) { return tiling.tiles(images); },
            convolution_arguments(task, parameters, {weights, map}))};
    return recipe;
  }
};

}  // namespace

const Algorithm& nvidia_halo() {
  static const NvidiaHalo algorithm;
  return algorithm;
}

}  // namespace cnn
