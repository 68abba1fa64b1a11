#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "graph/quantisation.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/layers/row_group.hpp"

namespace cnn {
namespace {

/// The vectors of its row that a member may keep in registers.
constexpr int most_held_vectors = 8;

int vectors_in_row(const Task& task) {
  return task.input().stored_channels() / RowGroup::vector_width_for(task);
}

Recipe rows_recipe(const Task& task, const std::string& operation, const LayerNorm& norm = {}) {
  const int channels = task.input().stored_channels();
  const int vectors = vectors_in_row(task);
  const RowGroup row_group(task, vectors);
  const int turns = divide_up(vectors, row_group.size);
  // Only a norm's weights are likely to fix the length of a row.
  const bool is_held = turns <= most_held_vectors && (!task.open || norm.weights);
  Source source = row_group.source(task);
  Recipe recipe{
      .source = define_norm(source, norm)
                    .define_code("OPERATION", operation)
                    .define_code("TURNS", Sizes::of_shapes(task.open && !is_held).of(turns))
                    .define("HELD", is_held ? turns : 0)
                    .define("EPSILON", norm.epsilon)
                    .text_of("layers/rows.cl"),
      .instructions = row_group.instructions};
  std::vector<Argument> arguments = layer_arguments(task);
  arguments.emplace_back(recipe.add(norm.weights
                                        ? float_constant({norm.weights, norm.bias}, channels)
                                        : filled_with(chunk_bytes, 0)));
  recipe.launches = {row_group.launch("rows", task.output.shape.pixels(), arguments)};
  return recipe;
}

Recipe prepare_channel_softmax(const Task& task, const Softmax& softmax) {
  return rows_recipe(task, softmax.logarithm ? "LOG_SOFTMAX" : "SOFTMAX");
}

Recipe prepare_layer_norm(const Task& task, const LayerNorm& norm) {
  return rows_recipe(task, "LAYER_NORM", norm);
}

Recipe prepare_reduction(const Task& task, const Reduction& reduction) {
  constexpr int longest_in_a_float = 1 << 24;
  if (is_arg_max(task.layer) && task.input().shape.channels > longest_in_a_float)
    fail("layer {}: it may search up to {} values", task.layer.name, longest_in_a_float);
  return rows_recipe(task, literal(static_cast<int>(reduction.kind)));
}

template <class Operation>
class RowLayer final : public SimpleLayer<Operation> {
 public:
  using SimpleLayer<Operation>::SimpleLayer;

  /// If a row group is sure to need no barrier.
  [[nodiscard]] std::optional<ChainLink> as_link(const Task& task,
                                                 const Settings& /*settings*/) const override {
    constexpr int warp = 32;
    const RowGroup row_group(task, vectors_in_row(task));
    const bool may_grow = task.open && task.operation<LayerNorm>() == nullptr;
    if (may_grow || row_group.size > (row_group.instructions == Instructions::mma_sync ? warp : 1))
      return {};
    return ChainLink::of_items(task.batch() * task.output.shape.pixels() * row_group.size);
  }
};

}  // namespace

const Algorithm& channel_softmax_layer() {
  static const RowLayer<Softmax> algorithm("channel_softmax", prepare_channel_softmax);
  return algorithm;
}

const Algorithm& layer_norm() {
  static const RowLayer<LayerNorm> algorithm("layer_norm", prepare_layer_norm);
  return algorithm;
}

const Algorithm& reduction_layer() {
  static const RowLayer<Reduction> algorithm("reduction", prepare_reduction);
  return algorithm;
}

}  // namespace cnn
