// Finds attention among the layers made so far. The layers that it replaces lose their readers.

#include <algorithm>

#include "graph/elementwise.hpp"
#include "graph/limits.hpp"
#include "io/onnx/node.hpp"

namespace cnn::importer {
namespace {

/// Null for an input, for another operation, and for a layer with a clamp.
template <class Kind>
const Kind* made_by(const Graph& graph, ValueId value) {
  if (graph.is_input(value) || graph.layer_of(value).clamp != Range{}) return nullptr;
  return std::get_if<Kind>(&graph.layer_of(value).operation);
}

ValueId source_of(const Graph& graph, ValueId value, int input = 0) {
  return graph.layer_of(value).inputs[input];
}

/// The stack of matrices that `stored` holds.
Value stack_in(const Graph& graph, ValueId stored) {
  const auto [columns, count, rows] = graph.shape_of(stored);
  return Builder::lift(stored, {count, rows, columns}, stacked_matrices);
}

/// The value as it was before any copies and plain factors, which `scale` takes over.
Value before_copies(const Graph& graph, Value value, float& scale) {
  for (;; value.stored = source_of(graph, value.stored)) {
    if (const auto* copy = made_by<Rearrange>(graph, value.stored)) {
      const std::optional<View> view = value.view.through(copy->view);
      if (!view || !view->split(value.dims)) return value;
      value.view = *view;
      continue;
    }
    const auto* factor = made_by<Scale>(graph, value.stored);
    if (factor == nullptr || factor->shape.size() != 1 || factor->bias->front() != 0) return value;
    scale *= factor->weights->front();
  }
}

/// Where each token of a [head, token, depth] value starts, if its depth runs along the channels.
std::optional<View> token_starts(const Graph& graph, const Value& value) {
  const auto parts = value.view.split(value.dims);
  const View::Axis channels{value.dims[2], static_cast<int>(graph.shape_of(value.stored).pixels())};
  if (value.constant || !parts || (channels.size > 1 && parts->back() != std::vector{channels}))
    return {};
  View starts{(*parts)[0], value.view.offset};
  starts.axes.insert(starts.axes.end(), (*parts)[1].begin(), (*parts)[1].end());
  return starts;
}

/// Puts each result at its query's pixel, with the heads side by side in the channels. False if the
/// queries do not take up all the pixels.
bool follow_queries(Attention& attention, const Shape& queries) {
  const auto pixels = static_cast<int>(queries.pixels());
  View results{attention.starts[0].axes};
  View over_pixels;
  int channels = attention.value_depth;
  for (std::size_t index = results.axes.size(); index-- > 0;) {
    View::Axis& loop = results.axes[index];
    if (loop.stride % pixels != 0) {
      over_pixels.axes.push_back(loop);
    } else {
      loop.stride = channels * pixels;
      channels *= loop.size;
    }
  }
  attention.starts[3] = results;
  attention.shape = {channels, queries.height, queries.width};
  return over_pixels.covers(pixels);
}

/// `bias`, which may be null for zeros, plus `factor` times the bias of a scale of the `scores`.
Parameters with_terms(const Graph& graph, const Parameters& bias, const Shape& scores,
                      const Scale& scale, float factor) {
  Memo::Key key("attention bias");
  return remembered(graph.memo, key.of(bias, scale.bias).with(scores, scale.shape, factor), [&] {
    std::vector<float> sums = bias ? *bias : std::vector<float>(scores.size());
    const auto [keys, heads, queries] = scale.shape;
    for (int at = 0; at < std::ssize(sums); ++at) {
      const int row = at / scores.channels;
      const int index =
          (at % scores.channels % keys * heads + row / scores.width % heads) * queries +
          row % scores.width % queries;
      sums[at] += factor * (*scale.bias)[index];
    }
    return sums;
  });
}

/// A value that is added to the scores, with the walk that finds each score's, as
/// [key][head][query].
struct Addend {
  ValueId value = 0;
  View view;
  float factor = 1;
};

/// The walk through an input of an element-wise layer, whose axes of size 1 are repeated.
View repeated_to(const Shape& input, const Shape& output) {
  return {{{output.channels, input.channels > 1 ? static_cast<int>(input.pixels()) : 0},
           {output.height, input.height > 1 ? input.width : 0},
           {output.width, input.width > 1 ? 1 : 0}}};
}

bool is_sum(const Graph& graph, ValueId value) {
  const auto* arithmetic = made_by<Arithmetic>(graph, value);
  return arithmetic != nullptr && arithmetic->kind == Arithmetic::Kind::add;
}

/// Empty unless its keys lie along the channels.
std::optional<Attention::Term> as_term(const Graph& graph, const Addend& addend,
                                       const Shape& scores) {
  const auto parts = addend.view.split(std::array{scores.channels, scores.height * scores.width});
  if (!parts) return {};
  const auto pixels = static_cast<int>(graph.shape_of(addend.value).pixels());
  Attention::Term term{{parts->back(), addend.view.offset}, {parts->front()}, addend.factor};
  for (View::Axis& loop : term.keys.axes) {
    if (loop.stride % pixels != 0 || loop.stride < 0) return {};
    loop.stride /= pixels;
  }
  return term;
}

/// Up to `most` addends from before any copies and sums, which are smaller where those repeat them.
/// None if they cannot be terms.
std::vector<Addend> traced_back(const Graph& graph, const Addend& addend, const Shape& scores,
                                std::size_t most) {
  const auto before = [&](int input, const View& inner, std::size_t room) {
    const std::optional<View> view = addend.view.after(inner);
    return view ? traced_back(graph, {source_of(graph, addend.value, input), *view, addend.factor},
                              scores, room)
                : std::vector<Addend>();
  };
  const auto summand = [&](int input) {
    const Shape shape = graph.shape_of(source_of(graph, addend.value, input));
    return before(input, repeated_to(shape, graph.shape_of(addend.value)), 1);
  };
  if (const auto* copy = made_by<Rearrange>(graph, addend.value)) {
    if (std::vector<Addend> earlier = before(0, copy->view, most); !earlier.empty()) return earlier;
  } else if (most > 1 && is_sum(graph, addend.value) &&
             graph.domain_of(addend.value) == Domain::real) {
    const std::vector<Addend> first = summand(0);
    const std::vector<Addend> second = summand(1);
    if (!first.empty() && !second.empty()) return {first.front(), second.front()};
  }
  return as_term(graph, addend, scores) ? std::vector{addend} : std::vector<Addend>();
}

/// Whether a product of `shape` makes it, through scales and at most so many sums.
bool comes_of_product(const Graph& graph, ValueId value, const Shape& shape, std::size_t sums) {
  while (made_by<Scale>(graph, value) != nullptr) value = source_of(graph, value);
  if (graph.shape_of(value) != shape) return false;
  if (sums == 0 || !is_sum(graph, value)) return made_by<MatrixProduct>(graph, value) != nullptr;
  return comes_of_product(graph, source_of(graph, value, 0), shape, sums - 1) ||
         comes_of_product(graph, source_of(graph, value, 1), shape, sums - 1);
}

/// False unless it weighs all scores alike.
bool take_scale(Builder& builder, const Scale& scale, const Shape& scores, Attention& attention) {
  const Graph& graph = builder.graph();
  const float weight = scale.weights->front();
  if (!extremes_of(graph, scale.weights).are_all(weight)) return false;
  if (!extremes_of(graph, scale.bias).are_all(0)) {
    builder.budget().spend(scores.size());
    attention.bias = with_terms(graph, attention.bias, scores, scale, attention.scale);
    attention.biased = true;
  }
  attention.scale *= weight;
  return true;
}

/// Walks back from the softmax's input to a product, and gathers the scales and the addends on the
/// way.
std::optional<ValueId> take_bias(Builder& builder, ValueId scores, Attention& attention,
                                 std::vector<Addend>& addends) {
  const Graph& graph = builder.graph();
  const Shape shape = graph.shape_of(scores);
  while (comes_of_product(graph, scores, shape, Attention::most_terms - addends.size())) {
    if (made_by<MatrixProduct>(graph, scores) != nullptr) return scores;
    if (const auto* scale = made_by<Scale>(graph, scores)) {
      if (!take_scale(builder, *scale, shape, attention)) break;
      scores = source_of(graph, scores);
      continue;
    }
    const std::size_t room = Attention::most_terms - addends.size();
    const int main = comes_of_product(graph, source_of(graph, scores), shape, room - 1) ? 0 : 1;
    const ValueId other = source_of(graph, scores, 1 - main);
    scores = source_of(graph, scores, main);
    const Addend addend{other, repeated_to(graph.shape_of(other), shape), attention.scale};
    std::ranges::copy(
        traced_back(graph, addend, shape, comes_of_product(graph, scores, shape, 0) ? room : 1),
        std::back_inserter(addends));
  }
  return {};
}

}  // namespace

std::optional<Value> as_attention(Builder& builder, Value weights, const Value& values) {
  const Graph& graph = builder.graph();
  const Layer* guard = builder.made_by(weights, Activation::Kind::replace_nan);
  const bool clears_nan = guard != nullptr && std::get<Activation>(guard->operation).parameter == 0;
  if (clears_nan) weights.stored = guard->inputs.front();
  if (!builder.lies_in(weights, stacked_matrices)) return {};
  const auto* softmax = made_by<Softmax>(graph, weights.stored);
  if (softmax == nullptr || softmax->logarithm) return {};
  Attention attention{.heads = weights.dims[0],
                      .queries = weights.dims[1],
                      .keys = weights.dims[2],
                      .value_depth = values.dims[2],
                      .clears_nan = clears_nan};
  std::vector<Addend> addends;
  const auto found = take_bias(builder, source_of(graph, weights.stored), attention, addends);
  if (!found) return {};
  const ValueId product = *found;
  attention.depth = graph.shape_of(source_of(graph, product)).channels;
  if (std::max(attention.depth, attention.value_depth) > limits::attention_depth) return {};

  const Value keys = builder.transposed(stack_in(graph, source_of(graph, product, 1)), {0, 2, 1});
  std::array operands{
      before_copies(graph, stack_in(graph, source_of(graph, product)), attention.scale),
      before_copies(graph, keys, attention.scale), values};
  std::vector<ValueId> inputs;
  for (Value& operand : operands) {
    const auto serves = [&] {
      const std::optional<View> starts = token_starts(graph, operand);
      if (starts) attention.starts.at(inputs.size()) = *starts;
      return starts &&
             (!inputs.empty() || follow_queries(attention, graph.shape_of(operand.stored)));
    };
    if (!serves()) operand = stack_in(graph, builder.place(operand, stacked_matrices));
    if (!serves()) return {};
    inputs.push_back(operand.stored);
  }
  for (const Addend& addend : addends) {
    attention.terms.push_back(as_term(graph, addend, graph.shape_of(product)).value());
    inputs.push_back(addend.value);
  }
  View view = attention.starts[3];
  view.axes.push_back({attention.value_depth, static_cast<int>(attention.shape.pixels())});
  return Value{{attention.heads, attention.queries, attention.value_depth},
               view.simplified(),
               builder.emit(attention, inputs)};
}

}  // namespace cnn::importer
