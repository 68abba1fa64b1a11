#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/nvidia/held_rows.hpp"

namespace cnn {
namespace {

/// Which members of a residual block are which.
struct BottleneckRoles {
  std::size_t narrow = 0;
  std::optional<std::size_t> shortcut;

  [[nodiscard]] std::size_t middle() const { return narrow + 1; }
  [[nodiscard]] std::size_t widen() const { return narrow + 2; }
  [[nodiscard]] std::size_t count() const { return shortcut ? 4 : 3; }
  /// The names of the four members' things.
  [[nodiscard]] std::string listed(std::string_view prefix) const {
    return fmt::format("{0}{1}, {0}{2}, {0}{3}, {0}{4}", prefix, narrow, middle(), widen(),
                       shortcut.value_or(0));
  }
};

class NvidiaWholeBottleneck final : public GroupAlgorithm {
  static constexpr Extent tile{8, 8};
  static constexpr int most_chunks = 8;  ///< Of the input, which stays in registers.
  static constexpr int most_passes = 4;  ///< They are unrolled.

  std::string_view name() const override { return "nvidia_whole_bottleneck"; }

  static int input_chunks(const Task& task) {
    return divide_up(task.input().shape.channels * size_of(task.input().element), chunk_bytes);
  }

  static int passes_of(const Task& task) {
    return divide_up(task.output.shape.channels, pass_channels);
  }

  /// The input of its epilogue that is `value`, in its output's own shape; or 0.
  static int input_that_is(const Task& task, ValueId value) {
    for (int input = 1; input < std::ssize(task.inputs); ++input) {
      const Tensor& tensor = task.inputs[input];
      if (task.layer.inputs[input] == value && tensor.shape == task.output.shape &&
          tensor.element == task.output.element)
        return input;
    }
    return 0;
  }

  static bool fit(std::span<const Member> layers, const BottleneckRoles& roles) {
    if (layers.size() < roles.count()) return false;
    const Element element = layers.front().task.input().element;
    for (const Member& member : layers.first(roles.count())) {
      const bool is_last = &member == &layers[roles.count() - 1];
      if (!is_held_member(member.task, element) ||
          (!is_last && (member.task.readers != 1 || !ignores_cells(member.task))))
        return false;
    }
    const Task& narrow = layers[roles.narrow].task;
    const Task& middle = layers[roles.middle()].task;
    const Task& widen = layers[roles.widen()].task;
    if (!is_pointwise(narrow) || middle.convolution()->window != same_3x3 || !is_pointwise(widen) ||
        middle.layer.inputs.front() != narrow.value || widen.layer.inputs.front() != middle.value ||
        std::max(passes_of(narrow), passes_of(middle)) > 1 || input_chunks(narrow) > most_chunks ||
        passes_of(widen) > most_passes)
      return false;
    if (!roles.shortcut) return true;
    const Task& shortcut = layers[*roles.shortcut].task;
    return is_pointwise(shortcut) && shortcut.layer.inputs.front() == narrow.layer.inputs.front() &&
           input_that_is(shortcut, widen.value) + input_that_is(widen, shortcut.value) > 0 &&
           passes_of(shortcut) * input_chunks(shortcut) <= most_passes * 2;
  }

  /// Exporters put the shortcut's convolution last or first.
  static std::optional<BottleneckRoles> roles_in(std::span<const Member> layers) {
    for (const BottleneckRoles& roles :
         {BottleneckRoles{0, 3}, BottleneckRoles{1, 0}, BottleneckRoles{}}) {
      if (fit(layers, roles)) return roles;
    }
    return {};
  }

  std::size_t claim(std::span<const Member> layers) const override {
    const std::optional<BottleneckRoles> roles = roles_in(layers);
    return roles ? roles->count() : 0;
  }

  /// Where there are tiles to make up for loading all the weights, and little of them is wasted.
  bool suits(const Task& task) const override {
    const std::size_t tiles = tiles_per_image(task, tile);
    return task.batch() * tiles >= std::size_t{2} * task.device.info.compute_units &&
           2 * tiles * tile.area() <= 3 * task.output.shape.pixels();
  }

  SearchSpace search_space(const Task& /*task*/) const override { return {{"warpgroups", {2, 3}}}; }

  Settings guess(const Task& /*task*/) const override { return {{"warpgroups", 3}}; }

  static Constant pointwise_weights(const Task& task, int chunks) {
    return held_weights(task, fmt::format("pointwise {}", chunks), chunks, Left::cells_in_registers,
                        [](int term) { return WeightPlace{term}; });
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const BottleneckRoles roles = roles_in(task.members).value();
    BlockRecipe block = held_block(task, settings);
    const Task& narrow = block.layer(roles.narrow);
    const Task& widen = block.layer(roles.widen());
    const Element element = narrow.input().element;
    const int chunks = input_chunks(narrow);
    const int inner_chunks = pass_channels * size_of(element) / chunk_bytes;

    ConstantPool weights;
    weights.add(pointwise_weights(narrow, chunks));
    weights.add(held_weights(block.layer(roles.middle()), "3x3", 9 * inner_chunks, Left::cells,
                             [](int term) {
                               return WeightPlace{term % pass_channels, term / pass_channels};
                             }));
    weights.add(pointwise_weights(widen, inner_chunks));
    add_held_member(block, roles.narrow, "narrow");
    add_held_member(block, roles.middle(), "middle");
    if (roles.shortcut) {
      const Task& shortcut = block.layer(*roles.shortcut);
      weights.add(pointwise_weights(shortcut, chunks));
      add_held_member(block, roles.widen(), "widen", input_that_is(widen, shortcut.value));
      add_held_member(block, *roles.shortcut, "shortcut", input_that_is(shortcut, widen.value));
    } else {
      add_held_member(block, roles.widen(), "widen",
                      input_that_is(widen, narrow.layer.inputs.front()));
    }

    Source source(task.device);
    source.define({{"input_chunks", chunks}, {"passes", passes_of(widen)}})
        .define("HAS_SHORTCUT", roles.shortcut.has_value())
        .define("SHORTCUT_ENDS", roles.shortcut > roles.narrow)
        .define("LOADS_BOTH", chunks <= most_chunks / 2 || settings.at("warpgroups") == 2)
        .define_code("OUTPUT", Sizes::of_maps(task.open).of(task.output))
        .define_code("ROLE_BUFFERS", roles.listed("BUFFERS_"))
        .define_code("ROLE_PARAMETERS", roles.listed("parameters_"))
        .define_code("PATCH_PRODUCT(sums, left, right)",
                     wgmma_code(element, pass_channels, Left::cells));
    const auto arguments = block.arguments({block.recipe.add(weights.joined())});
    return block.finish(source, "conv/nvidia/nvidia_whole_bottleneck.cl",
                        {held_launch(task, settings, tile, arguments)});
  }
};

}  // namespace

const Algorithm& nvidia_whole_bottleneck() {
  static const NvidiaWholeBottleneck algorithm;
  return algorithm;
}

}  // namespace cnn
