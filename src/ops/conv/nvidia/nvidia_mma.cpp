#include "ops/base/algorithms.hpp"
#include "ops/conv/nvidia/mma_block.hpp"

namespace cnn {
namespace {

class NvidiaMma final : public Algorithm {
  std::string_view name() const override { return "nvidia_mma"; }

  std::string obstacle(const Task& task) const override {
    return obstacle_to_tensor_cores(task, Instructions::mma_sync);
  }

  std::vector<Layout> reads(const Task& task, int input) const override {
    std::vector<Layout> layouts = narrow_or_channels_last(task, input);
    // A large batch is likely to leave image-tiled, and then comes in best that way.
    if (!task.open && task.batch() >= 256 && layouts.size() > 1) {
      layouts.insert(layouts.begin(),
                     {Layout::Order::image_tiled, layouts.front().channel_multiple});
    }
    layouts.push_back(image_tiled(task.inputs[input].element));
    return layouts;
  }

  std::vector<Layout> writes(const Task& task) const override {
    return {channels_last, image_tiled(task.output.element)};
  }

  bool reads_any_part() const override { return true; }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"channel_tiles", {1, 2, 4}},
            {"cell_tiles", {1, 2, 4, 8}},
            {"channel_warps", {1, 2, 4}},
            {"sum_warps", {1, 2, 4, 8}},
            {"ahead", {1, 2, 3, 4, 6, 9}}};
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const WarpTiling tiling = WarpTiling::from(settings);
    return tiling.fits() && tiling.cell_tiles >= corner_count(task);
  }

  static int steps_that_fit_registers(int step_loads) {
    if (step_loads <= 4) return 9;
    if (step_loads <= 6) return 6;
    return step_loads <= 8 ? 3 : 2;
  }

  Settings guess(const Task& task) const override {
    const std::size_t positions = task.batch() * position_count(task);
    const int channels = task.output.stored_channels();
    // A warp's channels share their operands, so wide warps multiply more of a grouped layer's
    // zeros.
    const int group_outputs = channels / task.convolution()->groups;
    int channel_tiles = group_outputs > 32 ? 4 : 2;
    if (task.convolution()->groups > 1 && group_outputs <= 16) channel_tiles = 1;
    const int steps =
        MmaBlocks::steps(task.with_input_layout(narrow(task.input().element)), channel_tiles);
    const int least_cells = corner_count(task);
    const std::size_t units = task.device.info.compute_units;

    // Until every multiprocessor has a block: share out a long channel sum, then shrink the tiles.
    WarpTiling tiling{channel_tiles, 4, 1, 1, 2};
    const auto too_few = [&] { return 10 * tiling.blocks(positions, channels) < 9 * units; };
    while (too_few() && tiling.sum_warps < WarpTiling::warps && steps >= 2 * tiling.sum_warps)
      tiling.sum_warps *= 2;
    while (too_few() && (tiling.channel_tiles > 1 || tiling.cell_tiles > least_cells)) {
      const bool halve_cells = tiling.cell_tiles > std::max(tiling.channel_tiles, least_cells) ||
                               tiling.channel_tiles == 1;
      (halve_cells ? tiling.cell_tiles : tiling.channel_tiles) /= 2;
    }
    tiling.ahead = steps_that_fit_registers(2 * tiling.channel_tiles + tiling.cell_tiles);
    if (tiling.sum_warps == 1 && steps == 3) tiling.ahead = 3;
    return tiling.settings();
  }

  std::optional<ChainLink> as_link(const Task& task, const Settings& settings) const override {
    constexpr int fragment_bytes = 32 * piece_bytes;
    const WarpTiling tiling = WarpTiling::from(settings);
    const std::size_t images =
        round_up(task.batch(), std::max(task.input().image_group(), task.output.image_group()));
    return ChainLink{tiling.blocks(images * position_count(task), task.output.stored_channels()),
                     WarpTiling::warps * tiling.cell_tiles * fragment_bytes, true};
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const MmaBlocks blocks(task, settings);
    Recipe recipe{blocks.source.text_of("conv/nvidia/nvidia_mma.cl"), Instructions::mma_sync};
    const auto parameters = recipe.add(channel_parameters(task));
    const auto weights = recipe.add(blocks.weights);
    recipe.launches = {{"convolve", 32 * WarpTiling::warps, blocks.count,
                        convolution_arguments(task, parameters, {weights})}};
    return recipe;
  }
};

}  // namespace

const Algorithm& nvidia_mma() {
  static const NvidiaMma algorithm;
  return algorithm;
}

}  // namespace cnn
