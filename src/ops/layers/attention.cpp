#include "ops/layers/attention.hpp"

#include <fmt/format.h>

#include "core/arithmetic.hpp"
#include "ops/base/algorithms.hpp"
#include "ops/base/elementwise.hpp"
#include "ops/layers/simple_layer.hpp"

namespace cnn {

Recipe attention_recipe(const Task& task, const std::string& kernel, Source source, int group_size,
                        PerBatch groups) {
  const Attention& attention = *task.operation<Attention>();
  const Sizes sizes = Sizes::of_shapes(task.open);
  std::string each_term;
  std::string operands;
  for (std::size_t number = 0; const Attention::Term& term : attention.terms) {
    const std::size_t input = Attention::first_term + number;
    each_term +=
        fmt::format("apply({}, {}, {}, {}, {}) ", number++, sizes.of(task.inputs[input]),
                    literal(term.factor), sizes.index_in(term.rows), sizes.index_in(term.keys));
    operands += fmt::format("operand_{}, ", input);
  }
  source.define_code("KEY_MAP", sizes.of(task.inputs[1]))
      .define_code("SECOND", sizes.of(task.inputs[2]))
      .define_code("FOR_TERMS(apply)", each_term)
      .define_code("TERM_OPERANDS", operands.empty() ? "0" : operands)
      .define("CONSTANT_BIAS", attention.biased)
      .define_code("HEADS", sizes.of(attention.heads))
      .define_code("QUERIES", sizes.of(attention.queries))
      .define_code("KEYS", sizes.of(attention.keys))
      .define("DEPTH", attention.depth)
      .define("VALUE_DEPTH", attention.value_depth)
      .define("SCALE", attention.scale)
      .define("BIASED", attention.has_bias())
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

}  // namespace

const Algorithm& portable_attention() {
  static const SimpleLayer<Attention> algorithm("attention", prepare_attention);
  return algorithm;
}

}  // namespace cnn
