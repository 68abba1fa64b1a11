#include <limits>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/nvidia/gemm_tiling.hpp"

namespace cnn {
namespace {

/// The same layer with two neighbouring pixels of a picture as one, if its stride allows. A gather
/// then copies half as many units, of twice the size.
std::optional<Task> with_paired_pixels(const Task& task) {
  const Convolution& convolution = *task.convolution();
  const Window& window = convolution.window;
  const Shape& shape = task.input().shape;
  if (task.open || task.input().layout != picture_layout || shape.width % 2 != 0 ||
      window.stride.width % 2 != 0 || window.dilation.width > 1 || convolution.groups > 1 ||
      size_of(task.input().element) > 2) {
    return {};
  }
  const int shift = window.padding.left % 2;
  const int width = divide_up(shift + window.size.width, 2);
  std::vector<float> weights(std::size_t{8} * convolution.outputs * window.size.height * width);
  for (int index = 0; index < std::ssize(*convolution.weights); ++index) {
    const int x = shift + index % window.size.width;
    const int y = index / window.size.width % window.size.height;
    const int filter = index / window.size.area();
    const int channel = filter / shape.channels * 8 + x % 2 * 4 + filter % shape.channels;
    weights[(channel * window.size.height + y) * width + x / 2] = (*convolution.weights)[index];
  }
  Task paired = task;
  paired.inputs.front().shape = {8, shape.height, shape.width / 2};
  auto& changed = std::get<Convolution>(paired.layer.operation);
  changed.weights = share(std::move(weights));
  changed.window.size.width = width;
  changed.window.stride.width /= 2;
  changed.window.padding.left = divide_up(window.padding.left, 2);
  return paired;
}

class NvidiaGemm final : public Algorithm {
  std::string_view name() const override { return "nvidia_gemm"; }

  std::string obstacle(const Task& task) const override {
    if (std::string reason = obstacle_to_tensor_cores(task, Instructions::tensor_maps);
        !reason.empty())
      return reason;
    const Convolution& convolution = *task.convolution();
    if (!convolution.prologue.empty() &&
        (tap_count(task) > 1 || convolution.window.padding != Padding{} ||
         GemmTiling::is_gathered(task))) {
      return "it applies a prologue only to a pointwise layer";
    }
    return convolution.pooled && GemmTiling::is_gathered(task)
               ? "it pools only what a tensor map can load"
               : "";
  }

  /// Against nvidia_mma, whose short layers also share a launch.
  bool suits(const Task& task) const override {
    constexpr double mma_products_per_cycle = 280;
    constexpr double mma_bytes_per_cycle = 12;
    // A launch of its own also breaks a chain, whose integer layers are the shortest.
    const double cycles_per_launch = size_of(task.input().element) == 1 ? 16000 : 2500;
    const Task seen = as_read(task);
    const Settings settings = guess(task);
    const double products =
        1.0 * task.batch() *
        static_cast<double>(position_count(task) * task.output.stored_channels()) *
        tap_count(task) * Bundle(seen, 16).inputs() * size_of(task.input().element) / 2;
    const auto bytes = static_cast<double>(seen.input().bytes() + task.output.bytes());
    const double mma_cycles = (products / mma_products_per_cycle + bytes / mma_bytes_per_cycle) /
                              task.device.info.compute_units;
    return tiling_of(seen, settings).cycles(task) + cycles_per_launch < mma_cycles;
  }

  std::vector<Layout> reads(const Task& task, int input) const override {
    const Tensor& tensor = task.inputs[input];
    if (input > 0) return {channels_last, image_tiled(tensor.element)};
    if (!GemmTiling::is_gathered(task) || !tensor.fits_one_piece()) return {channels_last};
    const Layout smallest = tensor.shape.channels <= 4 ? picture_layout : narrow(tensor.element);
    // A large batch of small pictures is likely to leave image-tiled, and then comes in best that
    // way.
    if (!task.open && task.batch() >= 256 && task.output.shape.width <= 32) {
      return {{Layout::Order::image_tiled, smallest.channel_multiple}, smallest, channels_last};
    }
    return {smallest, channels_last};
  }

  std::vector<Layout> writes(const Task& task) const override {
    return {channels_last, image_tiled(task.output.element)};
  }

  bool reads_any_part() const override { return true; }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"rows", {128, 256}},
            {"columns", {16, 32, 64, 96, 128, 160, 192, 224, 256}},
            {"stages", {2, 3, 4, 5, 6, 8, 12}},
            {"splits", {1, 2, 3, 4, 6, 8}},
            {"head_start", {0, 1, 2}}};
  }

  [[nodiscard]] Task as_read(const Task& task) const {
    return task.with_input_layout(reads(task, 0).front());
  }

  static GemmTiling tiling_of(const Task& task, const Settings& settings) {
    return {task, settings.at("rows"), settings.at("columns"), settings.at("splits")};
  }

  static bool is_sound(const Task& task, const GemmTiling& tiling) {
    return tiling.rows * tiling.columns <= GemmTiling::largest_tile &&
           tiling.splits <= tiling.segments * tiling.chunks &&
           (tiling.splits == 1 ||
            tiling.tiles(task.batch()) * tiling.splits <= GemmTiling::most_split_tiles) &&
           (tiling.splits == 1 || !task.open || !tiling.gathered);
  }

  /// Holds for every layout that it reads.
  bool allows(const Task& task, const Settings& settings) const override {
    constexpr int alignment = 1024;
    const int stages = settings.at("stages");
    return is_sound(task, tiling_of(as_read(task), settings)) &&
           settings.at("head_start") < stages &&
           stages * tiling_of(task.with_input_layout(channels_last), settings).stage_bytes() <=
               ring_bytes - alignment;
  }

  /// The tile that the model finds fastest, with as many stages as fit.
  Settings guess(const Task& task) const override {
    const Task seen = as_read(task);
    const SearchSpace space = search_space(task);
    Settings best;
    double least = std::numeric_limits<double>::infinity();
    for (const int rows : space.at("rows")) {
      for (const int columns : space.at("columns")) {
        GemmTiling tiling(seen, rows, columns, 1);
        for (const int splits : space.at("splits")) {
          tiling.splits = splits;
          if (!is_sound(task, tiling) || tiling.cycles(task) >= least) continue;
          least = tiling.cycles(task);
          best = {{"rows", rows}, {"columns", columns}, {"splits", splits}, {"head_start", 0}};
        }
      }
    }
    for (const int stages : space.at("stages")) {
      Settings deeper = best;
      deeper["stages"] = stages;
      if (allows(task, deeper)) best = deeper;
    }
    return best;
  }

  Settings resized(const Task& task, const Settings& settings) const override {
    if (!task.open) return settings;
    GemmTiling tiling = tiling_of(as_read(task), settings);
    const auto cycles = [&](int splits) {
      tiling.splits = splits;
      return is_sound(task, tiling) ? tiling.cycles(task) : std::numeric_limits<double>::infinity();
    };
    Settings best = settings;
    best["splits"] = std::ranges::min(search_space(task).at("splits"), {}, cycles);
    return best;
  }

  Recipe prepare(const Task& given, const Settings& settings) const override {
    const Task task = with_paired_pixels(given).value_or(given);
    const GemmTiling tiling = tiling_of(task, settings);
    Source source = convolution_source(task, settings);
    source.define(staged_parameters({task}, settings.at("stages") * tiling.stage_bytes()));
    tiling.define_products(source, task, !tiling.gathered);
    define_gemm_finish(source, task, tiling.rows * tiling.columns, tiling.run);
    Recipe recipe{source.text_of("conv/nvidia/nvidia_gemm.cl"), Instructions::tensor_maps};
    recipe.launches = tiling.launches(
        recipe, task, convolution_arguments(task, recipe.add(channel_parameters(task)), {}));
    return recipe;
  }
};

}  // namespace

const Algorithm& nvidia_gemm() {
  static const NvidiaGemm algorithm;
  return algorithm;
}

}  // namespace cnn
