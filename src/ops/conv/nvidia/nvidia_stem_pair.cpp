#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/block.hpp"
#include "ops/conv/nvidia/wgmma.hpp"

namespace cnn {
namespace {

class NvidiaStemPair final : public GroupAlgorithm {
  static constexpr int channels = 64;  ///< One instruction's rows.
  static constexpr int strip_width = 8;

  std::string_view name() const override { return "nvidia_stem_pair"; }

  static bool is_narrow_3x3(const Task& task) {
    return obstacle_to_tensor_cores(task, Instructions::wgmma).empty() &&
           task.convolution()->window == same_3x3 && task.convolution()->groups == 1 &&
           size_of(task.input().element) == 2 && task.output.shape.channels <= channels;
  }

  std::size_t claim(std::span<const Member> layers) const override {
    const auto is_stem = [](const Task& task) {
      return is_narrow_3x3(task) &&
             task.input().shape.channels <= picture_layout.channel_multiple &&
             task.inputs.size() == 1 && !task.convolution()->pooled;
    };
    return straight_run(layers, {is_stem, is_narrow_3x3});
  }

  static std::size_t strips_per_image(const Task& task, int height) {
    return std::size_t{1} * divide_up(task.input().shape.height, height) *
           divide_up(task.input().shape.width, strip_width);
  }

  /// Fewer strips than this take less time within a chain.
  bool suits(const Task& task) const override {
    return 2 * task.batch() * strips_per_image(task, guess(task).at("height")) >=
           std::size_t{1} * task.device.info.compute_units;
  }

  std::vector<Layout> reads(const Task& /*task*/, int input) const override {
    return {input == 0 ? picture_layout : channels_last};
  }

  std::vector<Layout> writes(const Task& task) const override {
    return {channels_last, image_tiled(task.output.element)};
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"height", {8, 12, 16, 20, 24, 28, 32}}, {"warpgroups", {2, 3}}};
  }

  /// A strip costs about as much as 6 more rows: its border, and the waits between its parts.
  Settings guess(const Task& task) const override {
    const auto cost = [&](int height) {
      return divide_up(task.batch() * strips_per_image(task, height),
                       task.device.info.compute_units) *
             (height + 6);
    };
    return {{"height", std::ranges::min(search_space(task).at("height"), {}, cost)},
            {"warpgroups", 3}};
  }

  /// Of each 16 terms, a work-item holds the four channels of one pixel.
  static Constant first_weights(const Task& first) {
    return packed_weights(first, "stem", std::size_t{1} * channels * channels,
                          [](WeightWriter& writer) {
                            for_swizzled_pieces(channels, 128, [&](int column, int piece) {
                              for (int term = 8 * piece; term < 8 * piece + 8; ++term) {
                                const int value = channel_in_column(term, 4);
                                const int tap_x = value / 4 % 4;
                                writer.put(channel_in_column(column, 8), value % 4,
                                           tap_x < 3 ? value / 16 * 3 + tap_x : 9);
                              }
                            });
                          });
  }

  static Constant second_weights(const Task& second) {
    return packed_weights(second, "after a stem", std::size_t{9} * channels * channels,
                          [](WeightWriter& writer) {
                            for (int tap = 0; tap < 9; ++tap) {
                              for_swizzled_pieces(channels, 128, [&](int row, int piece) {
                                for (int input = 8 * piece; input < 8 * piece + 8; ++input)
                                  writer.put(channel_in_row(row), input, tap);
                              });
                            }
                          });
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const int height = settings.at("height");
    const Element element = task.input().element;
    BlockRecipe block(task, settings, Instructions::wgmma);
    const auto arguments = block.arguments({block.recipe.add(first_weights(block.layer(0))),
                                            block.recipe.add(second_weights(block.layer(1)))});
    Launch launch = persistent_launch(
        task.device,
        [strips = strips_per_image(task, height)](std::size_t images) { return images * strips; },
        arguments);
    launch.group_size = 128 * settings.at("warpgroups");
    return block.finish(Source(task.device)
                            .define_code("FIRST_PRODUCT(sums, left, right)",
                                         wgmma_code(element, channels, Left::cells_in_registers))
                            .define_code("SECOND_PRODUCT(sums, left, right)",
                                         wgmma_code(element, strip_width * height, Left::weights)),
                        "conv/nvidia/nvidia_stem_pair.cl", {launch});
  }
};

}  // namespace

const Algorithm& nvidia_stem_pair() {
  static const NvidiaStemPair algorithm;
  return algorithm;
}

}  // namespace cnn
