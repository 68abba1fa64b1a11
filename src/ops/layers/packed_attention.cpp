#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/conv/gpu/matrix_unit.hpp"
#include "ops/layers/attention.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {
namespace {

class PackedAttention final : public Algorithm {
  static constexpr int query_items = 64;
  static constexpr int deepest = 128;  ///< A result takes a register for each channel.

  std::string_view name() const override { return "packed_attention"; }

  static const MatrixUnit* unit_for(const Task& task) {
    return best_unit(task.device, task.input().element, true);
  }

  std::string obstacle(const Task& task) const override {
    const auto* attention = task.operation<Attention>();
    if (attention == nullptr) return "it runs only attention layers";
    if (unit_for(task) == nullptr) return "the device has no packed arithmetic for its type";
    const Element element = task.input().element;
    if (task.inputs.size() != 3 || std::ranges::count(task.inputs, element, &Tensor::element) != 3)
      return "it reads three tensors of one type";
    const int piece = piece_bytes / size_of(element);
    if (attention->depth % piece != 0 || attention->value_depth % piece != 0 ||
        std::max(attention->depth, attention->value_depth) > deepest ||
        task.output.stored_channels() != task.output.shape.channels)
      return "its depths must be whole pieces, up to 128 channels, and its output unpadded";
    for (std::size_t index = 0; index < attention->starts.size(); ++index) {
      const Tensor& tensor = index < 3 ? task.inputs[index] : task.output;
      if (!attention->starts.at(index).starts_vectors(static_cast<int>(tensor.shape.pixels()),
                                                      piece))
        return "its tokens must start at multiples of 16 bytes";
    }
    constexpr int staged_keys = 32;
    const int staged_bytes = query_items * attention->depth * size_of(element) +
                             4 * staged_keys * (attention->depth + attention->value_depth + 2);
    const bool has_room = task.device.largest_work_group >= query_items &&
                          std::cmp_less_equal(staged_bytes, task.device.local_bytes);
    return has_room ? "" : "it needs work-groups of 64, and more local memory";
  }

  bool must_win(const Task& /*task*/) const override { return true; }

  Recipe prepare(const Task& task, const Settings& /*settings*/) const override {
    const Attention& attention = *task.operation<Attention>();
    const std::size_t each =
        std::size_t{1} * attention.heads * divide_up(attention.queries, query_items);
    Source source = simple_source(task);
    unit_for(task)
        ->define_in(source)
        .define("VECTOR_WIDTH", 4)
        .define("INTEGER", task.is_integer())
        .define("QUERY_ITEMS", query_items);
    Recipe recipe = attention_recipe(task, "packed_attention", source, query_items,
                                     [each](std::size_t images) { return images * each; });
    recipe.instructions = unit_for(task)->instructions;
    return recipe;
  }
};

}  // namespace

const Algorithm& packed_attention() {
  static const PackedAttention algorithm;
  return algorithm;
}

}  // namespace cnn
