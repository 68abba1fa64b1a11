#include <limits>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/nvidia/gemm_tiling.hpp"

namespace cnn {
namespace {

/// Four channels to a pixel, which is all that a picture needs.
constexpr Layout picture_layout{Layout::Order::channels_last, 4};

class NvidiaGemm final : public Algorithm {
  /// A work-item's sums, of the 232 registers that it has.
  static constexpr int most_sums = 128;

  std::string_view name() const override { return "nvidia_gemm"; }

  std::string objection(const Task& task) const override {
    if (std::string reason = objection_to_tensor_cores(task, Instructions::tensor_maps);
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
    constexpr double cycles_per_launch = 4000;
    const Task seen = as_read(task);
    const Settings settings = guess(task);
    const double products =
        1.0 * task.batch() *
        static_cast<double>(position_count(task) * task.output.stored_channels()) *
        tap_count(task) * Bundle::of(seen, 16, 8).inputs * size_of(task.input().element) / 2;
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
    if (task.batch() >= 256 && task.output.shape.width <= 32) {
      return {{Layout::Order::image_tiled, smallest.channel_multiple}, smallest, channels_last};
    }
    return {smallest, channels_last};
  }

  std::vector<Layout> writes(const Task& task) const override {
    return {channels_last, image_tiled(task.output.element)};
  }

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
    constexpr std::size_t most_split_tiles = 1024;  // Bounds the partial sums.
    return tiling.rows * tiling.columns <= 256 * most_sums &&
           tiling.splits <= tiling.segments * tiling.chunks &&
           (tiling.splits == 1 || tiling.tiles(task.batch()) * tiling.splits <= most_split_tiles);
  }

  /// Holds for every layout that it reads.
  bool allows(const Task& task, const Settings& settings) const override {
    const int stages = settings.at("stages");
    return is_sound(task, tiling_of(as_read(task), settings)) &&
           settings.at("head_start") < stages &&
           stages * tiling_of(task.with_input_layout(channels_last), settings).stage_bytes() <=
               ring_bytes;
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

  static int channel_in_column(int column, int run) {
    const int within = column % (4 * run);
    return column - within + within % 8 / 2 * run + within / 8 * 2 + within % 2;
  }

  static Constant swizzled_weights(const Task& task, const GemmTiling& tiling) {
    const int bytes = size_of(task.input().element);
    const int row_pieces = tiling.row_bytes / piece_bytes;
    const int matrices = tiling.column_tiles * tiling.segments * tiling.chunks;
    const int segment_terms = tiling.segment_bytes / bytes;
    const int past_last_tap = tap_count(task);
    return packed_weights(
        task, 1UL * matrices * tiling.columns * tiling.row_bytes / bytes,
        [=](WeightWriter& writer) {
          for (int matrix = 0; matrix < matrices; ++matrix) {
            const int segment = matrix / tiling.chunks % tiling.segments;
            const int first_output = matrix / (tiling.segments * tiling.chunks) * tiling.columns;
            for (int index = 0; index < tiling.columns * row_pieces; ++index) {
              const int output = first_output + channel_in_column(index / row_pieces, tiling.run);
              const int piece = matrix % tiling.chunks * row_pieces +
                                (index % row_pieces ^ index / 8 % row_pieces);
              for (int term = piece * piece_bytes / bytes; term < (piece + 1) * piece_bytes / bytes;
                   ++term) {
                writer.put(
                    tiling.bundle, output, term % tiling.bundle.inputs,
                    term < segment_terms ? segment + term / tiling.bundle.inputs : past_last_tap);
              }
            }
          }
        });
  }

  /// The input that the epilogue reads like the output, if its words fit beside the sums.
  static int residual_of(const Task& task, const GemmTiling& tiling) {
    if (tiling.rows * tiling.columns * size_of(task.output.element) > 2 * 256 * most_sums) return 0;
    for (const Elementwise& step : task.convolution()->epilogue) {
      for (const auto [is_tensor, index] : step.operands) {
        if (is_tensor && task.inputs[index].shape == task.output.shape &&
            task.inputs[index].element == task.output.element)
          return index;
      }
    }
    return 0;
  }

  static Source source_of(const Task& task, const Settings& settings, const GemmTiling& tiling) {
    Source source = convolution_source(task, settings);
    const int residual = residual_of(task, tiling);
    return tiling.bundle.define_in(source)
        .define("BOX_WIDTH", tiling.box.width)
        .define("BOX_HEIGHT", tiling.box.height)
        .define("BOX_IMAGES", tiling.box.images)
        .define("IMAGE_GROUP", tiling.image_group)
        .define("CHUNK_BYTES", tiling.row_bytes)
        .define("GATHERED", tiling.gathered)
        .define("FEW_STEPS", tiling.splits == 1 && tiling.chunks <= 8)
        .define("RUN", tiling.run)
        .define("RESIDUAL", residual)
        .define("RESIDUAL_TENSOR", task.inputs[residual])
        .define_code("MULTIPLY(sums, left, right)",
                     wgmma_code(task.input().element, tiling.columns, false));
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    using namespace argument;
    constexpr std::size_t map_bytes = 128;
    constexpr std::size_t consumer_warps = 8;
    const GemmTiling tiling = tiling_of(task, settings);
    Recipe recipe{source_of(task, settings, tiling).text_of("conv/nvidia/nvidia_gemm.cl"),
                  Instructions::tensor_maps};
    const auto parameters = recipe.add(channel_parameters(task));
    const auto weights = recipe.add(swizzled_weights(task, tiling));
    const auto source = recipe.add(filled_with(map_bytes, task.input().quantisation.zero_point));
    Argument arrivals = source;  // Neither is used without splits.
    Argument partial_sums = source;
    if (tiling.splits > 1) {
      const std::size_t tiles = tiling.tiles(task.batch());
      arrivals = recipe.add(filled_with(sizeof(int) * consumer_warps * tiles, 0));
      partial_sums =
          recipe.add_scratch(sizeof(float) * tiles * tiling.splits * tiling.rows * tiling.columns);
    }
    recipe.launches = {ring_launch(
        task.device, [=](std::size_t images) { return tiling.tiles(images) * tiling.splits; },
        convolution_arguments(task, parameters, {weights, source, arrivals, partial_sums}))};
    if (!tiling.gathered) {
      recipe.launches.insert(recipe.launches.begin(), {"describe_input",
                                                       1,
                                                       [](std::size_t) { return 1; },
                                                       {Input{}, source, Number{task.batch()}},
                                                       true});
    }
    return recipe;
  }
};

}  // namespace

const Algorithm& nvidia_gemm() {
  static const NvidiaGemm algorithm;
  return algorithm;
}

}  // namespace cnn
