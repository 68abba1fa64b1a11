#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/nvidia/held_rows.hpp"

namespace cnn {
namespace {

class NvidiaPooledStem final : public GroupAlgorithm {
  static constexpr Extent tile{7, 7};
  static constexpr int line_pixels = 8;

  std::string_view name() const override { return "nvidia_pooled_stem"; }

  static bool is_stem(const Task& task) {
    if (!is_held_member(task, task.input().element)) return false;
    const Window& window = task.convolution()->window;
    return task.input().shape.channels <= picture_layout.channel_multiple &&
           task.output.shape.channels <= pass_channels && window.dilation == Extent{} &&
           std::max(window.size.height, window.size.width) <= line_pixels &&
           window.stride.height <= 2 && ignores_cells(task);
  }

  std::size_t claim(std::span<const Member> layers) const override {
    if (layers.size() < 2 || !is_stem(layers[0].task)) return 0;
    const Task& stem = layers[0].task;
    const Task& next = layers[1].task;
    const auto* pooling = next.operation<Pooling>();
    const bool pools =
        pooling != nullptr && pooling->kind == Pooling::Kind::max &&
        pooling->window.size == Extent{3, 3} && pooling->window.stride == Extent{2, 2} &&
        pooling->window.dilation == Extent{} && next.layer.inputs.front() == stem.value &&
        next.output.element == stem.output.element;
    return pools ? 2 : 0;
  }

  /// Fewer tiles than this take less time within a chain.
  bool suits(const Task& task) const override {
    return task.batch() * tiles_per_image(task, tile) >=
           static_cast<std::size_t>(task.device.info.compute_units);
  }

  std::vector<Layout> reads(const Task& /*task*/, int /*input*/) const override {
    return {picture_layout};
  }

  SearchSpace search_space(const Task& /*task*/) const override { return {{"warpgroups", {2, 3}}}; }

  Settings guess(const Task& /*task*/) const override { return {{"warpgroups", 3}}; }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    BlockRecipe block = held_block(task, settings);
    const Task& stem = block.layer(0);
    const Task& pool = block.layer(1);
    const Window& window = stem.convolution()->window;
    const int odd_start = window.padding.left % 2;
    const bool paired = !task.open && stem.input().shape.width % 2 == 0 &&
                        window.stride.width % 2 == 0 &&
                        odd_start + window.size.width <= line_pixels;
    const int shift = paired ? odd_start : 0;
    const int lines =
        stem.is_integer() ? 2 : 1;  // In a chunk, of which a lane has two pixels each.
    const int chunks = divide_up(window.size.height, lines);
    const auto place_of = [=, size = window.size](int term) {
      const int pair = term / 8;
      const int y = pair / (4 * lines) * lines + pair % lines;
      const int x = pair / lines % 4 * 2 + term / 4 % 2 - shift;
      return WeightPlace{term % 4, x >= 0 && x < size.width ? y * size.width + x : size.area()};
    };
    const auto weights = block.recipe.add(held_weights(stem, fmt::format("stem {}", shift), chunks,
                                                       Left::cells_in_registers, place_of));
    add_held_member(block, 0, "stem");

    const Sizes sizes = Sizes::of_maps(task.open);
    Source source(task.device);
    source
        .define({{"window_chunks", chunks},
                 {"lines", 7 * window.stride.height + window.size.height},
                 {"shift", shift},
                 {"paired", paired}})
        .define("CONVERTS",
                pool.layer.clamp != Range{} || pool.output.quantisation != stem.output.quantisation)
        .define("LOW", pool.layer.clamp.low)
        .define("HIGH", pool.layer.clamp.high)
        .define_code("OUTPUT", sizes.of(pool.output))
        .define_code("POOL", sizes.of(pool.operation<Pooling>()->window));
    return block.finish(source, "conv/nvidia/nvidia_pooled_stem.cl",
                        {held_launch(task, settings, tile, block.arguments({weights}))});
  }
};

}  // namespace

const Algorithm& nvidia_pooled_stem() {
  static const NvidiaPooledStem algorithm;
  return algorithm;
}

}  // namespace cnn
