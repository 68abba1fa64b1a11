#include "ops/layers/attention.hpp"

#include <cmath>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {

Recipe attention_recipe(const Task& task, const std::string& kernel, Source source, int group_size,
                        PerBatch groups) {
  const Attention& attention = *task.operation<Attention>();
  const Sizes sizes = Sizes::of_shapes(task.open);
  source.define_code("KEY_MAP", sizes.of(task.inputs[1]))
      .define_code("HEADS", sizes.of(attention.heads))
      .define_code("QUERIES", sizes.of(attention.queries))
      .define_code("KEYS", sizes.of(attention.keys))
      .define("DEPTH", attention.depth)
      .define("VALUE_DEPTH", attention.value_depth)
      .define("SCALE", attention.scale)
      .define("BIASED", attention.biased)
      .define("CLEARS_NAN", attention.clears_nan)
      .define_code("QUERY_START(place)", sizes.index_in(attention.starts[0]))
      .define_code("KEY_START(place)", sizes.index_in(attention.starts[1]))
      .define_code("VALUE_START(place)", sizes.index_in(attention.starts[2]))
      .define_code("RESULT_START(place)", sizes.index_in(attention.starts[3]));
  Recipe recipe{.source = source.text_of("layers/" + kernel + ".cl")};
  std::vector<Argument> arguments = layer_arguments(task);
  arguments.emplace_back(recipe.add(attention.biased ? float_constant({attention.bias})
                                                     : filled_with(sizeof(float), 0)));
  recipe.launches = {{kernel, group_size, std::move(groups), arguments}};
  return recipe;
}

namespace {

Recipe prepare_attention(const Task& task, const Attention& attention) {
  const int lanes = task.device.is_cpu() ? vector_width(task.device) : 1;
  const int group_size = usual_group_size(task.device);
  const std::size_t each = std::size_t{1} * attention.heads * divide_up(attention.queries, lanes);
  constexpr int block = 8;  // Enough sums to hide the latency of a multiply-add.
  return attention_recipe(
      task, "attention", simple_source(task).define("LANES", lanes).define("BLOCK", block),
      group_size, [=](std::size_t images) { return divide_up(images * each, group_size); });
}

/// The kernel multiplies the bias by log2(e), and a mask of the lowest float must stay finite.
Constant with_room(const Parameters& bias) {
  const auto fill = [bias](std::span<std::byte> data) {
    constexpr float largest = std::numeric_limits<float>::max() / 2;
    for (std::size_t index = 0; const float term : *bias)
      write_element(Element::f32, data, index++,
                    std::isinf(term) ? term : std::clamp(term, -largest, largest));
  };
  return {sizeof(float) * bias->size(), fill, {"bias with room", {bias}}};
}

class NvidiaAttention final : public Algorithm {
 public:
  [[nodiscard]] std::string_view name() const override { return "nvidia_attention"; }

  [[nodiscard]] std::string objection(const Task& task) const override {
    const auto* attention = task.operation<Attention>();
    if (attention == nullptr) return "it runs only attention layers";
    if (!task.device.has(Instructions::mma_sync)) return "the device has no mma.sync";
    const Element element = task.output.element;
    if (size_of(element) != 2 || std::ranges::count(task.inputs, element, &Tensor::element) != 3) {
      return "it reads and writes only fp16 or bf16";
    }
    if (attention->depth % tile != 0 || attention->value_depth % tile != 0 ||
        std::max(attention->depth, attention->value_depth) > deepest) {
      return "its depths must be multiples of 16, up to 128";
    }
    for (std::size_t index = 0; index < attention->starts.size(); ++index) {
      const Tensor& tensor = index < task.inputs.size() ? task.inputs[index] : task.output;
      if (!attention->starts.at(index).starts_vectors(static_cast<int>(tensor.shape.pixels()),
                                                      piece_bytes / 2)) {
        return "its tokens must start at multiples of 8 channels";
      }
    }
    return "";
  }

  /// As few work-groups for a head as 8 warps allow, and as even.
  [[nodiscard]] Settings guess(const Task& task) const override {
    const int tiles = divide_up(task.operation<Attention>()->queries, tile);
    Settings settings{{"warps", divide_up(tiles, divide_up(tiles, 8))}, {"block", 64}};
    if (!allows(task, settings)) settings["block"] = 32;
    return settings;
  }

  [[nodiscard]] SearchSpace search_space(const Task& /*task*/) const override {
    return {{"warps", {1, 2, 3, 4, 5, 6, 7, 8}}, {"block", {32, 64}}};
  }

  [[nodiscard]] bool allows(const Task& task, const Settings& settings) const override {
    const Attention& attention = *task.operation<Attention>();
    const std::size_t token_bytes = 2 * (attention.depth + attention.value_depth) + piece_bytes;
    return 2 * token_bytes * settings.at("block") <= task.device.local_bytes;
  }

  [[nodiscard]] Recipe prepare(const Task& task, const Settings& settings) const override {
    const Attention& attention = *task.operation<Attention>();
    const int warps = settings.at("warps");
    const std::size_t each =
        std::size_t{1} * attention.heads * divide_up(attention.queries, warps * tile);
    const char* type = task.output.element == Element::f16 ? R"("f16")" : R"("bf16")";
    Recipe recipe = attention_recipe(
        task, "nvidia_attention", simple_source(task).define(settings).define_code("TYPE", type),
        32 * warps, [each](std::size_t images) { return images * each; });
    if (attention.biased) recipe.constants.back() = with_room(attention.bias);
    recipe.instructions = Instructions::mma_sync;
    return recipe;
  }

 private:
  static constexpr int tile = 16;      ///< The rows and the depth of one mma.sync.
  static constexpr int deepest = 128;  ///< Queries and results then take 96 of a lane's registers.
};

}  // namespace

const Algorithm& nvidia_attention() {
  static const NvidiaAttention algorithm;
  return algorithm;
}

const Algorithm& portable_attention() {
  static const SimpleLayer<Attention> algorithm("attention", prepare_attention);
  return algorithm;
}

}  // namespace cnn
