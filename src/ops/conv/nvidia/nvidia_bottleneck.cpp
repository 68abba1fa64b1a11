#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/block.hpp"
#include "ops/conv/nvidia/gemm_tiling.hpp"

namespace cnn {
namespace {

class NvidiaBottleneck final : public GroupAlgorithm {
  /// Of a tile, and of a pass. A matrix of the second layer's weights then fills a stage's rows.
  static constexpr int side = 128;
  static constexpr int most_passes = 4;  ///< They are unrolled.

  std::string_view name() const override { return "nvidia_bottleneck"; }

  static bool in_halves(const Task& task) {
    return obstacle_to_tensor_cores(task, Instructions::tensor_maps).empty() &&
           size_of(task.input().element) == 2 && task.output.element == task.input().element;
  }

  std::size_t claim(std::span<const Member> layers) const override {
    const auto narrows = [](const Task& task) {
      return in_halves(task) && task.inputs.size() == 1 && !task.convolution()->pooled &&
             task.convolution()->groups == 1 && !GemmTiling::is_gathered(task) &&
             task.input().shape.channels > 32 && task.output.shape.channels <= side;
    };
    const auto widens = [](const Task& task) {
      return in_halves(task) && is_pointwise(task) &&
             task.output.shape.channels <= most_passes * side;
    };
    return straight_run(layers, {narrows, widens});
  }

  /// Where the second layer waits for memory, the first one's products hide behind it.
  bool suits(const Task& task) const override {
    const Task& second = task.members.back().task;
    return second.output.shape.channels >= 2 * second.input().shape.channels &&
           tiling_of(task.members.front().task).tiles(task.batch()) >=
               std::size_t{4} * task.device.info.compute_units;
  }

  static GemmTiling tiling_of(const Task& first) {
    GemmTiling tiling(first, side, round_up(first.output.shape.channels, 64), 1);
    tiling.run = 4;  // As a left matrix in registers has them.
    return tiling;
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"stages", {4, 5, 6, 7}}, {"head_start", {0, 1, 2, 3}}};
  }

  Settings guess(const Task& /*task*/) const override { return {{"stages", 6}, {"head_start", 0}}; }

  static Constant widening_weights(const Task& second, int middle, int passes) {
    return packed_weights(
        second, "widening", std::size_t{1} * passes * side * middle, [=](WeightWriter& writer) {
          for (int matrix = 0; matrix < passes * middle / 64; ++matrix) {
            for_swizzled_pieces(side, 128, [&](int column, int piece) {
              const int first = matrix % (middle / 64) * 64 + 8 * piece;
              for (int term = first; term < first + 8; ++term) {
                writer.put(matrix / (middle / 64) * side + channel_in_column(column, 8),
                           channel_in_column(term, 4), 0);
              }
            });
          }
        });
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const std::vector<Task> layers = task.layers();
    const GemmTiling tiling = tiling_of(layers.front());
    Settings common = staged_parameters({layers.front(), layers.back()},
                                        settings.at("stages") * tiling.stage_bytes());
    common.insert(settings.begin(), settings.end());
    common["first_pieces"] = used_parameter_bytes(layers.front()).value_or(0) / piece_bytes;
    BlockRecipe block(task, common, Instructions::tensor_maps);
    const Task& first = block.layer(0);
    const Task& second = block.layer(1);
    const int passes = divide_up(second.output.stored_channels(), side);

    Source products = block.source_of(0);
    tiling.define_products(products, first, false);
    products.define({{"rows", side}, {"columns", tiling.columns}, {"splits", 1}});
    block.add_part(products, "conv/nvidia/gemm_multiply.h");
    Source finish = block.source_of(1);
    define_gemm_finish(finish, second, side * side, 8);
    finish
        .define({{"columns", side},
                 {"column_tiles", passes},
                 {"middle", tiling.columns},
                 {"passes", passes}})
        .define_code("WIDEN(sums, left, right)",
                     wgmma_code(second.input().element, side, Left::cells_in_registers));

    std::vector<Launch> launches = tiling.launches(block.recipe, first, block.arguments({}));
    launches.back().arguments.emplace_back(
        block.recipe.add(widening_weights(second, tiling.columns, passes)));
    return block.finish(finish, "conv/nvidia/nvidia_bottleneck.cl", std::move(launches));
  }
};

}  // namespace

const Algorithm& nvidia_bottleneck() {
  static const NvidiaBottleneck algorithm;
  return algorithm;
}

}  // namespace cnn
