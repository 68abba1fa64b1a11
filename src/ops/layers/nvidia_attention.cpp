// Attention on NVIDIA's tensor cores. Mirrors cl/layers/nvidia_rows.h.

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/nvidia/wgmma.hpp"
#include "ops/layers/attention.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

constexpr int warp_queries = 16;

std::string obstacle_to_attention(const Task& task, Instructions instructions) {
  constexpr int deepest = 128;  // Queries and results then take 96 of a lane's registers.
  const auto* attention = task.operation<Attention>();
  if (attention == nullptr) return "it runs only attention layers";
  if (!task.device.has(instructions))
    return "the device has no " + std::string(to_string(instructions));
  if (attention->depth % 16 != 0 || attention->value_depth % 16 != 0 ||
      std::max(attention->depth, attention->value_depth) > deepest) {
    return "its depths must be multiples of 16, up to 128";
  }
  for (std::size_t index = 0; index < attention->starts.size(); ++index) {
    const Tensor& tensor = index < Attention::first_term ? task.inputs[index] : task.output;
    if (size_of(tensor.element) != 2 || tensor.element != task.output.element)
      return "it reads and writes only fp16 or bf16";
    if (!attention->starts.at(index).starts_vectors(static_cast<int>(tensor.shape.pixels()),
                                                    piece_bytes / 2)) {
      return "its tokens must start at multiples of 8 channels";
    }
  }
  return "";
}

Source rows_source(const Task& task, const Settings& settings, int keys_in_turn) {
  return simple_source(task).define(settings).define(
      "WHOLE_BLOCKS", !task.open && task.operation<Attention>()->keys % keys_in_turn == 0);
}

class NvidiaAttention final : public Algorithm {
  std::string_view name() const override { return "nvidia_attention"; }

  std::string obstacle(const Task& task) const override {
    return obstacle_to_attention(task, Instructions::mma_sync);
  }

  /// As few work-groups for a head as 8 warps allow, and as even.
  Settings guess(const Task& task) const override {
    const int tiles = divide_up(task.operation<Attention>()->queries, warp_queries);
    Settings settings{{"warps", divide_up(tiles, divide_up(tiles, 8))}, {"block", 64}};
    if (!allows(task, settings)) settings["block"] = 32;
    return settings;
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"warps", {1, 2, 3, 4, 5, 6, 7, 8}}, {"block", {32, 64}}};
  }

  bool allows(const Task& task, const Settings& settings) const override {
    const Attention& attention = *task.operation<Attention>();
    const std::size_t token_bytes = 2 * (attention.depth + attention.value_depth) + piece_bytes;
    return 2 * token_bytes * settings.at("block") <= task.device.local_bytes;
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const Attention& attention = *task.operation<Attention>();
    const int warps = settings.at("warps");
    const std::size_t each =
        std::size_t{1} * attention.heads * divide_up(attention.queries, warps * warp_queries);
    Recipe recipe = attention_recipe(task, "nvidia_attention",
                                     rows_source(task, settings, settings.at("block")), 32 * warps,
                                     [each](std::size_t images) { return images * each; });
    recipe.instructions = Instructions::mma_sync;
    return recipe;
  }
};

class NvidiaWgmmaAttention final : public Algorithm {
  static constexpr int tile_queries = 4 * warp_queries;

  std::string_view name() const override { return "nvidia_wgmma_attention"; }

  std::string obstacle(const Task& task) const override {
    return obstacle_to_attention(task, Instructions::wgmma);
  }

  SearchSpace search_space(const Task& /*task*/) const override {
    return {{"block", {32, 64, 128}}, {"key_parts", {1, 2}}, {"stages", {3, 4}}};
  }

  static std::size_t tiles_per_image(const Task& task) {
    const Attention& attention = *task.operation<Attention>();
    return std::size_t{1} * attention.heads * divide_up(attention.queries, tile_queries);
  }

  static PerBatch groups(const Task& task, const Settings& settings) {
    return [each = tiles_per_image(task) * settings.at("key_parts")](std::size_t images) {
      return divide_up(images * each, 2);
    };
  }

  static int keys_in_turn(const Settings& settings) {
    return settings.at("block") * settings.at("key_parts");
  }

  static int slot_bytes(const Task& task, const Settings& settings) {
    const Attention& attention = *task.operation<Attention>();
    return settings.at("block") * 2 * (attention.depth + attention.value_depth);
  }

  /// They also hold what one warpgroup hands to the other: each lane's results and four floats.
  static int slots(const Task& task, const Settings& settings) {
    const Attention& attention = *task.operation<Attention>();
    const int turns = divide_up(attention.keys, keys_in_turn(settings));
    const int in_use = task.open ? settings.at("stages") : std::min(turns, settings.at("stages"));
    if (settings.at("key_parts") == 1) return in_use;
    const int handed_bytes = ChainLink::group_size / 2 * 4 * (attention.value_depth / 2 + 4);
    return std::max(in_use, divide_up(handed_bytes, slot_bytes(task, settings)));
  }

  static int local_bytes(const Task& task, const Settings& settings) {
    return 2 * slots(task, settings) * slot_bytes(task, settings);
  }

  /// A lane's scores, weights, biases, queries and results.
  static int registers(const Task& task, const Settings& settings) {
    const Attention& attention = *task.operation<Attention>();
    return settings.at("block") * (attention.has_bias() ? 5 : 3) / 4 + attention.depth / 4 +
           attention.value_depth / 2;
  }

  bool allows(const Task& task, const Settings& settings) const override {
    return local_bytes(task, settings) <= ChainLink::most_local_bytes &&
           registers(task, settings) <= 200;
  }

  /// Few tiles share out their keys, and load far ahead. Many hide one another's waits instead.
  Settings guess(const Task& task) const override {
    const int keys = task.operation<Attention>()->keys;
    const std::size_t tiles = task.batch() * tiles_per_image(task);
    const std::size_t units = task.device.info.compute_units;
    Settings settings{
        {"block", 64}, {"key_parts", tiles <= units && keys > 64 ? 2 : 1}, {"stages", 3}};
    for (const int block : {64, 128}) {
      const Settings deeper{
          {"block", block}, {"key_parts", settings.at("key_parts")}, {"stages", 4}};
      if (tiles <= 2 * units && keys > keys_in_turn(settings) && allows(task, deeper))
        settings = deeper;
    }
    return settings;
  }

  std::optional<ChainLink> as_link(const Task& task, const Settings& settings) const override {
    return ChainLink{groups(task, settings)(task.batch()), local_bytes(task, settings), true};
  }

  /// The same tokens, counted in a channels-last tensor's elements. Each loop goes either along the
  /// channels or along the pixels.
  static View as_stored(View starts, const Tensor& tensor) {
    const auto pixels = static_cast<int>(tensor.shape.pixels());
    for (View::Axis& loop : starts.axes) {
      loop.stride = loop.stride % pixels == 0 ? loop.stride / pixels : loop.stride * tensor.pitch();
    }
    starts.offset = starts.offset / pixels + starts.offset % pixels * tensor.pitch();
    return starts;
  }

  Recipe prepare(const Task& task, const Settings& settings) const override {
    const Attention& attention = *task.operation<Attention>();
    const Sizes sizes = Sizes::of_shapes(task.open);
    const auto product = [&](int columns, ProductForm form) {
      return wgmma_code(task.output.element, columns, Left::cells_in_registers, form);
    };
    const int block = settings.at("block");
    constexpr int most_for_two = 96;  // Of the 128 registers that each then has.
    const bool two_fit =
        2 * local_bytes(task, settings) < ring_bytes && registers(task, settings) <= most_for_two;
    Source source = rows_source(task, settings, keys_in_turn(settings));
    source.define("SLOTS", slots(task, settings))
        .define("RESIDENT", two_fit ? 2 : 1)
        .define_code("KEY_OFFSET(place)",
                     sizes.index_in(as_stored(attention.starts[1], task.inputs[1])))
        .define_code("VALUE_OFFSET(place)",
                     sizes.index_in(as_stored(attention.starts[2], task.inputs[2])))
        .define_code("FIRST_SCORES(sums, left, right)", product(block, {.overwrites = true}))
        .define_code("MORE_SCORES(sums, left, right)", product(block, {}))
        .define_code("WEIGH(sums, left, right)",
                     product(attention.value_depth, {.transposes_right = true}));
    Recipe recipe = attention_recipe(task, "nvidia_wgmma_attention", std::move(source),
                                     ChainLink::group_size, groups(task, settings));
    recipe.instructions = Instructions::wgmma;
    return recipe;
  }
};

}  // namespace

const Algorithm& nvidia_attention() {
  static const NvidiaAttention algorithm;
  return algorithm;
}

const Algorithm& nvidia_wgmma_attention() {
  static const NvidiaWgmmaAttention algorithm;
  return algorithm;
}

}  // namespace cnn
