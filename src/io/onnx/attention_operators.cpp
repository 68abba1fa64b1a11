// Attention, and the operators around it. Each is made of simpler ones.

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "io/onnx/operators.hpp"

namespace cnn::importer {
namespace {

constexpr double masked_out = -std::numeric_limits<double>::infinity();

/// 0, 1, 2 and so on, in these dims.
Value counting(const Node& node, const Dims& dims) {
  return node.computed(Memo::Key("counting"), dims, true, [](int at) { return at; });
}

/// Of a matrix's places: whether the column is at least, or at most, the row plus `offset`.
Value beside_diagonal(const Node& node, const Dims& matrices, const Value& offset, bool upper) {
  const Value diagonal = applied(node, "Add", {counting(node, {matrices.end()[-2], 1}), offset});
  return applied(node, upper ? "GreaterOrEqual" : "LessOrEqual",
                 {counting(node, {matrices.back()}), diagonal});
}

Value read_triangle(const Node& node) {
  const Value& value = node.input(0);
  if (value.rank() < 2) fail("it takes matrices, not {}", text_of(value.dims));
  const Value offset =
      node.has(1) ? with_type(node.input(1).reshaped({}), onnx_type::int64) : whole_constant(0);
  const Value kept = beside_diagonal(node, value.dims, offset, node.integer("upper", 1) != 0);
  const Value zero =
      with_type(value.is_integral() ? whole_constant(0) : real_constant(0), type_of(value));
  return applied(node, "Where", {kept, value, zero});
}

/// As [batch, head, token, depth]. With three axes, the attribute `heads` counts those in the last.
Value in_heads(const Node& node, int input, const char* heads) {
  const Value& value = node.input(input);
  if (value.rank() == 4) return value;
  const int count = node.integer(heads, 0);
  if (value.rank() != 3 || count < 1 || value.dims[2] % count != 0)
    fail("its input {} of {} does not part into {} heads", input + 1, text_of(value.dims), count);
  return node.builder.transposed(
      value.reshaped({value.dims[0], value.dims[1], count, value.dims[2] / count}), {0, 2, 1, 3});
}

/// The opposite, where the first input has three axes.
Value as_first_input(const Node& node, const Value& heads) {
  if (node.input(0).rank() == 4) return heads;
  const Dims& dims = heads.dims;
  return node.builder.transposed(heads, {0, 2, 1, 3})
      .reshaped({dims[0], dims[2], dims[1] * dims[3]});
}

/// Each head of keys or values, repeated for the heads of queries that share it.
Value for_heads(const Node& node, const Value& shared, int heads) {
  Dims dims = shared.dims;
  if (dims[1] < 1 || heads % dims[1] != 0)
    fail("{} heads of queries cannot share {} of keys or values", heads, dims[1]);
  const Value repeats = node.builder.walked(shared, 1, 0, {{dims[1], 1}, {heads / dims[1], 0}});
  dims[1] = heads;
  return repeats.reshaped(dims);
}

/// Input 3 as what is added to the scores. Keys past its end are masked.
Value given_mask(const Node& node, int keys) {
  Value mask = node.input(3);
  if (type_of(mask) == onnx_type::boolean) {
    mask = applied(node, "Where", {mask, real_constant(0), real_constant(masked_out)});
  } else if (mask.is_integral()) {
    mask = applied(node, "Cast", {mask}, {{"to", whole_constant(onnx_type::float32)}});
  }
  if (mask.rank() == 0 || mask.dims.back() >= keys) return mask;
  Dims rest = mask.dims;
  rest.back() = keys - rest.back();
  return applied(node, "Concat", {mask, node.builder.expanded(real_constant(masked_out), rest)},
                 {{"axis", whole_constant(-1)}});
}

/// All that is added to `scores`, if anything is.
std::optional<Value> attention_bias(const Node& node, const Dims& scores) {
  std::vector<Value> allowed;
  // The keys that come before the first query.
  Value offset =
      whole_constant(node.has(4) ? scores[3] - in_heads(node, 1, "kv_num_heads").dims[2] : 0);
  if (node.has(6)) {
    const Value lengths = with_type(node.input(6).reshaped({scores[0], 1, 1, 1}), onnx_type::int64);
    allowed.push_back(applied(node, "Less", {counting(node, {scores[3]}), lengths}));
    offset = applied(node, "Sub", {lengths, whole_constant(scores[2])});
  }
  const auto reach = [&](int keys, bool back) {
    if (keys < 0) return;
    const int within = std::min(keys, scores[2] + scores[3]);
    allowed.push_back(beside_diagonal(
        node, scores, applied(node, "Add", {offset, whole_constant(back ? -within : within)}),
        back));
  };
  reach(node.integer("left_window_size", -1), true);
  reach(node.integer("is_causal", 0) != 0 ? 0 : node.integer("right_window_size", -1), false);

  if (allowed.empty() && !node.has(3)) return {};
  Value bias = node.has(3) ? given_mask(node, scores[3]) : real_constant(0);
  for (const Value& each : allowed)
    bias = applied(node, "Where", {each, bias, real_constant(masked_out)});
  return bias;
}

std::vector<Value> read_attention(const Node& node) {
  using enum Arithmetic::Kind;
  const Value queries = in_heads(node, 0, "q_num_heads");
  const auto present = [&](int own, int past) {
    const Value value = in_heads(node, own, "kv_num_heads");
    return node.has(past)
               ? applied(node, "Concat", {node.input(past), value}, {{"axis", whole_constant(2)}})
               : value;
  };
  const Value keys = present(1, 4);
  const Value values = present(2, 5);
  const int heads = queries.dims[1];

  // The scores at each stage, as `qk_matmul_output_mode` numbers those.
  const Value products =
      applied(node, "MatMul",
              {queries, node.builder.transposed(for_heads(node, keys, heads), {0, 1, 3, 2})});
  std::vector stages{combine(node, multiply, products,
                             real_constant(node.real("scale", 1 / std::sqrt(queries.dims[3]))))};
  Value scores = stages.back();
  if (const double cap = node.real("softcap", 0); cap > 0) {
    scores = activated(node, combine(node, divide, scores, real_constant(cap)),
                       {Activation::Kind::tanh});
    scores = combine(node, multiply, scores, real_constant(cap));
  }
  stages.push_back(scores);
  const std::optional<Value> bias = attention_bias(node, scores.dims);
  stages.push_back(bias ? applied(node, "Add", {scores, bias}) : scores);
  if (stages.back().dims != scores.dims)
    fail("its mask does not suit scores of {}", text_of(scores.dims));
  Value weights = applied(node, "Softmax", {stages.back()});
  if (bias && bias->rank() > 0) {  // A query that may see no key gives zeros.
    const Value best = applied(node, "ReduceMax", {bias, whole_constants({-1})});
    const Value is_blind = applied(node, "Equal", {best, real_constant(masked_out)});
    weights = applied(node, "Where", {is_blind, real_constant(0), weights});
  }
  stages.push_back(weights);
  const Value results = applied(node, "MatMul", {weights, for_heads(node, values, heads)});
  return {as_first_input(node, results), keys, values,
          stages[checked_index(node.integer("qk_matmul_output_mode", 0), 4)]};
}

Value read_rotation(const Node& node) {
  Builder& builder = node.builder;
  const Value heads = in_heads(node, 0, "num_heads");
  const int depth = heads.dims[3];
  const int named = node.integer("rotary_embedding_dim", 0);
  const int turned = named == 0 ? depth : named;
  if (turned < 2 || turned > depth || turned % 2 != 0)
    fail("it cannot turn {} of a head's {} values", turned, depth);

  // The two values of a pair get an axis of their own.
  const int pair = node.integer("interleaved", 0) != 0 ? 4 : 3;
  const auto paired = [&](Dims dims, int values) {
    dims.back() = turned / 2;
    dims.insert(dims.begin() + pair, values);
    return dims;
  };
  const auto table = [&](int input) {
    const Value rows = node.has(3) ? applied(node, "Gather", {node.input(input), node.input(3)})
                                   : node.input(input);
    if (rows.rank() != 3 || rows.dims[2] != turned / 2)
      fail("its input {} gives {}, not {} values for each token", input + 1, text_of(rows.dims),
           turned / 2);
    return rows.reshaped(paired({rows.dims[0], 1, rows.dims[1], 0}, 1));
  };
  const Value signs = Value::of(pair == 4 ? Dims{2} : Dims{2, 1}, std::vector{-1.F, 1.F});
  const Value front = builder.walked(heads, 3, 0, {{turned, 1}});
  const Value pairs = front.reshaped(paired(front.dims, 2));
  const Value swapped = builder.walked(pairs, pair, 1, {{2, -1}});
  using enum Arithmetic::Kind;
  Value result = combine(node, add, combine(node, multiply, pairs, table(1)),
                         combine(node, multiply, swapped, combine(node, multiply, table(2), signs)))
                     .reshaped(front.dims);
  if (turned < depth)
    result =
        applied(node, "Concat", {result, builder.walked(heads, 3, turned, {{depth - turned, 1}})},
                {{"axis", whole_constant(3)}});
  return as_first_input(node, result);
}

/// Each input has the batch first, or is the same for all images. One of `full_rank` axes is
/// then 1 long there, and one of fewer has no such axis.
BatchFound with_batch_first(const BatchStep& step, int input, int full_rank, BatchFound place) {
  if (!place || !step.single.has(input)) return place;
  const Dims& dims = step.dims_of(input);
  const bool is_full = rank_of(dims) == full_rank;
  if (step.inputs[input].is_shared()) return !is_full || dims.front() == 1 ? place : BatchFound();
  return is_full && step.inputs[input].place == place && dims.front() == step.dims_of(0).front()
             ? place
             : BatchFound();
}

BatchFound first_on_first_axis(const BatchStep& step) {
  const BatchFound place = step.inputs.front().place;
  return place && place->axis == 0 ? place : BatchFound();
}

BatchFound through_attention(const BatchStep& step) {
  BatchFound place = first_on_first_axis(step);
  for (const int input : {1, 2})
    place = with_batch_first(step, input, step.single.input(input).rank(), place);
  for (const int input : {3, 4, 5}) place = with_batch_first(step, input, 4, place);
  return with_batch_first(step, 6, 1, place);
}

BatchFound through_rotation(const BatchStep& step) {
  const BatchFound place = with_batch_first(step, 3, 2, first_on_first_axis(step));
  return with_batch_first(step, 1, 3, with_batch_first(step, 2, 3, place));
}

BatchFound through_triangle(const BatchStep& step) {
  const BatchFound place = first_alone(step);
  return place && place->axis < rank_of(step.output) - 2 ? place : BatchFound();
}

}  // namespace

Operators attention_operators() {
  return {{"Attention", {read_attention, through_attention}},
          {"RotaryEmbedding", {one_output(read_rotation), through_rotation}},
          {"Trilu", {one_output(read_triangle), through_triangle}}};
}

}  // namespace cnn::importer
