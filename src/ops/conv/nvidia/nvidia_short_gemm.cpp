#include <limits>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/nvidia/gemm_tiling.hpp"
#include "ops/conv/nvidia/mma_block.hpp"

namespace cnn {
namespace {

class NvidiaShortGemm final : public Algorithm {
  static constexpr double never = std::numeric_limits<double>::infinity();

  std::string_view name() const override { return "nvidia_short_gemm"; }

  std::string obstacle(const Task& task) const override {
    if (std::string reason = obstacle_to_tensor_cores(task, Instructions::wgmma); !reason.empty())
      return reason;
    const Convolution& convolution = *task.convolution();
    if (size_of(task.input().element) != 2) return "it multiplies only fp16 or bf16";
    if (!convolution.prologue.empty() || convolution.pooled) return "it has no prologue or pool";
    return obstacle_to_one_product(task);
  }

  /// Against nvidia_mma, which is a link too, and nvidia_gemm, which needs a launch of its own.
  bool suits(const Task& task) const override {
    constexpr double cycles_per_launch = 6000;  // With the first loads, which its model leaves out.
    const Task seen = as_read(task);
    const GemmTiling tiling = tiling_of(seen, guess(task));
    if (groups(tiling, task.batch()) > std::size_t{2} * task.device.info.compute_units)
      return false;
    const Settings alone = nvidia_gemm().guess(task);
    const GemmTiling ring(seen, alone.at("rows"), alone.at("columns"), alone.at("splits"));
    return cycles(task, tiling) <
           std::min(MmaBlocks::cycles(seen, WarpTiling::from(nvidia_mma().guess(task))),
                    ring.cycles(task) + cycles_per_launch);
  }

  std::vector<Layout> reads(const Task& task, int input) const override {
    return narrow_or_channels_last(task, input);
  }

  std::vector<Layout> writes(const Task& task) const override {
    return {channels_last, image_tiled(task.output.element)};
  }

  bool reads_any_part() const override { return true; }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"rows", {64, 128}},
            {"columns", {16, 32, 48, 64, 80, 96, 128}},
            {"stages", {3, 4, 5, 6, 7, 8, 10, 12, 16}},
            {"splits", {1, 2, 3, 4, 6, 8}}};
  }

  [[nodiscard]] Task as_read(const Task& task) const {
    return task.with_input_layout(reads(task, 0).front());
  }

  static GemmTiling tiling_of(const Task& task, const Settings& settings) {
    return {task, settings.at("rows"), settings.at("columns"), settings.at("splits"), true};
  }

  static int tiles_in_group(const GemmTiling& tiling) { return 128 / tiling.rows; }

  static int stage_bytes(const GemmTiling& tiling) {
    return (tiling.rows + tiles_in_group(tiling) * tiling.columns) * tiling.row_bytes;
  }

  static std::size_t groups(const GemmTiling& tiling, std::size_t images) {
    return tiling.tiles(images) / tiles_in_group(tiling) * tiling.splits;
  }

  static int slots(const GemmTiling& tiling, const Settings& settings) {
    return std::min(settings.at("stages"), tiling.chunks);
  }

  static bool is_sound(const Task& task, const GemmTiling& tiling) {
    return tiling.splits == 1 ||
           (!task.norm && tiling.splits <= tiling.chunks &&
            tiling.tiles(task.batch()) * tiling.splits <= GemmTiling::most_split_tiles);
  }

  /// A work-group waits for its operands, of which the first weights come while it is idle anyway.
  static double cycles(const Task& task, const GemmTiling& tiling) {
    constexpr double cycles_per_group = 2900;
    constexpr double cycles_per_step = 170;
    constexpr double l2_bytes_per_cycle = 36;
    constexpr double outputs_per_cycle = 16;
    constexpr double cycles_per_exchange = 1500;
    if (!is_sound(task, tiling)) return never;

    const double steps = divide_up(tiling.chunks, tiling.splits);
    const double sums = 128.0 * tiling.columns;
    const double step = std::max({cycles_per_step, stage_bytes(tiling) / l2_bytes_per_cycle,
                                  1.0 * tiling.columns * tiling.row_bytes / 32});
    const double exchange =
        tiling.splits > 1
            ? cycles_per_exchange + sizeof(float) * sums * (1 + tiling.splits) / l2_bytes_per_cycle
            : 0;
    const std::size_t waves =
        divide_up(groups(tiling, task.batch()), task.device.info.compute_units);
    return static_cast<double>(waves) *
           (cycles_per_group + steps * step + sums / outputs_per_cycle + exchange);
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const GemmTiling widest = tiling_of(task.with_input_layout(channels_last), settings);
    return is_sound(task, tiling_of(as_read(task), settings)) &&
           slots(widest, settings) * stage_bytes(widest) <= ChainLink::most_local_bytes;
  }

  /// The tile that the model finds fastest, with as many stages as it can use.
  Settings guess(const Task& task) const override {
    const Task seen = as_read(task);
    const SearchSpace space = search_space(task);
    Settings best;
    double least = never;
    for (const int rows : space.at("rows")) {
      for (const int columns : space.at("columns")) {
        GemmTiling tiling(seen, rows, columns, 1, true);
        for (const int splits : space.at("splits")) {
          tiling.splits = splits;
          if (cycles(task, tiling) >= least) continue;
          least = cycles(task, tiling);
          best = {{"rows", rows}, {"columns", columns}, {"splits", splits}, {"stages", 3}};
        }
      }
    }
    const GemmTiling tiling = tiling_of(seen, best);
    constexpr int usual_local_bytes = 160 * 1024;  // The rest is the cache of other links.
    const int steps = task.open ? tiling.chunks : divide_up(tiling.chunks, tiling.splits);
    for (const int stages : space.at("stages")) {
      Settings deeper = best;
      deeper["stages"] = stages;
      if (best.at("stages") < steps && allows(task, deeper) &&
          stages * stage_bytes(tiling) <= usual_local_bytes)
        best = deeper;
    }
    return best;
  }

  Settings resized(const Task& task, const Settings& settings) const override {
    if (!task.open) return settings;
    GemmTiling tiling = tiling_of(as_read(task), settings);
    Settings best = settings;
    best["splits"] = std::ranges::min(search_space(task).at("splits"), {}, [&](int splits) {
      tiling.splits = splits;
      return cycles(task, tiling);
    });
    return best;
  }

  std::optional<ChainLink> as_link(const Task& task, const Settings& settings) const override {
    const GemmTiling tiling = tiling_of(task, settings);
    return ChainLink{groups(tiling, task.batch()), slots(tiling, settings) * stage_bytes(tiling),
                     true};
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const GemmTiling tiling = tiling_of(task, settings);
    Source source = convolution_source(task, settings).define("SLOTS", slots(tiling, settings));
    tiling.define_products(source, task, true);
    define_gemm_finish(source, task, 128 * tiling.columns, tiling.run);
    Recipe recipe{source.text_of("conv/nvidia/nvidia_short_gemm.cl"), Instructions::wgmma};
    const auto parameters = recipe.add(channel_parameters(task));
    const auto weights = recipe.add(tiling.weights(task));
    const auto [arrivals, partial_sums] = tiling.add_exchange(recipe, task);
    recipe.launches = {
        {"convolve", ChainLink::group_size,
         [tiling](std::size_t images) { return groups(tiling, images); },
         convolution_arguments(task, parameters, {weights, arrivals, partial_sums})}};
    return recipe;
  }
};

}  // namespace

const Algorithm& nvidia_short_gemm() {
  static const NvidiaShortGemm algorithm;
  return algorithm;
}

}  // namespace cnn
