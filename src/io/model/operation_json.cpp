#include "io/model/operation_json.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/check.hpp"
#include "io/file/text.hpp"
#include "io/model/indexing_json.hpp"
#include "io/model/operation_fields.hpp"

namespace cnn {
namespace {

// In the order of their enumerations.
constexpr std::array arithmetic_ops{"add",           "subtract", "multiply", "divide", "quotient",
                                    "raise",         "max",      "min",      "equal",  "less",
                                    "less_or_equal", "mask",     "remainder"};
constexpr std::array activation_ops{
    "identity",  "leaky_relu",  "sigmoid", "tanh",       "hard_swish", "reciprocal", "gelu",
    "gelu_tanh", "mish",        "elu",     "softplus",   "erf",        "exp",        "log",
    "sqrt",      "power",       "abs",     "sign",       "floor",      "ceil",       "truncate",
    "round",     "quantise",    "sin",     "cos",        "is_nan",     "is_nonzero", "replace_nan",
    "to_half",   "to_bfloat16", "wrap",    "wrap_signed"};
constexpr std::array pooling_ops{"max_pool", "average_pool", "sum_pool"};
constexpr std::array reduction_ops{
    "channel_sum",         "channel_mean",   "channel_product", "channel_max",
    "channel_log_sum_exp", "channel_length", "first_max",       "last_max"};
constexpr std::array attention_parts{"query", "key", "value", "result"};
constexpr std::array pad_modes{"constant", "edge", "reflect", "wrap"};

std::array<int, 3> to_three_sizes(const Json& value) {
  const std::vector<int> sizes = list_of(to_int)(value);
  if (sizes.size() != 3) fail_expecting("[channels, height, width]", value);
  return {sizes[0], sizes[1], sizes[2]};
}

Operation read_convolution(Fields& layer) {
  return Convolution{.outputs = layer.required("outputs", to_int),
                     .window = read_window(layer, layer.required("kernel", to_extent), {1, 1}),
                     .groups = layer.optional("groups", to_int).value_or(1)};
}

Operation read_dense(Fields& layer) { return Dense{.outputs = layer.required("outputs", to_int)}; }

template <Pooling::Kind kind>
Operation read_pooling(Fields& layer) {
  const Extent size = layer.required("kernel", to_extent);
  return Pooling{.kind = kind, .window = read_window(layer, size, size)};
}

Operation read_scale(Fields& layer) { return Scale{layer.required("shape", to_shape)}; }

Operation read_select(Fields& /*layer*/) { return Select{}; }

Operation read_pick(Fields& layer) { return Pick{layer.required("channels", list_of(to_int))}; }

Operation read_concat(Fields& /*layer*/) { return Concat{}; }

/// JSON has no infinity, which a mask may be padded with.
float to_pad_value(const Json& value) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  if (value == "inf") return infinity;
  return value == "-inf" ? -infinity : to_float(value);
}

Operation read_pad(Fields& layer) {
  return Pad{
      .before = layer.required("before", to_three_sizes),
      .after = layer.required("after", to_three_sizes),
      .mode = layer.optional("mode", to_one_of<Pad::Mode>(pad_modes)).value_or(Pad::Mode::constant),
      .value = layer.optional("value", to_pad_value).value_or(0)};
}

Operation read_rearrange(Fields& layer) {
  const Shape shape = layer.required("shape", to_shape);
  return Rearrange{
      shape,
      {layer.optional("loops", list_of(to_loop)).value_or(View::whole(shape.size()).axes),
       layer.optional("offset", to_int).value_or(0)}};
}

template <bool logarithm>
Operation read_softmax(Fields& /*layer*/) {
  return Softmax{logarithm};
}

/// The key of an activation's parameter, and its default if it has one.
struct ParameterKey {
  const char* name = nullptr;
  std::optional<float> usual;
};

ParameterKey parameter_key(Activation::Kind kind) {
  if (kind == Activation::Kind::leaky_relu) return {"slope", 0.01F};
  if (kind == Activation::Kind::elu) return {"alpha", 1.F};
  if (kind == Activation::Kind::power) return {"exponent"};
  if (kind == Activation::Kind::replace_nan) return {"value", 0.F};
  if (kind == Activation::Kind::wrap || kind == Activation::Kind::wrap_signed) return {"bits"};
  return {kind == Activation::Kind::quantise ? "step" : nullptr};
}

Operation read_activation(Fields& layer, Activation::Kind kind) {
  const auto [key, usual] = parameter_key(kind);
  if (key == nullptr) return Activation{kind};
  return Activation{
      kind, usual ? layer.optional(key, to_float).value_or(*usual) : layer.required(key, to_float)};
}

float read_epsilon(Fields& layer) {
  return layer.optional("epsilon", to_float).value_or(LayerNorm{}.epsilon);
}

Operation read_layer_norm(Fields& layer) {
  return LayerNorm{.epsilon = read_epsilon(layer),
                   .centred = layer.optional("centred", to_truth).value_or(true),
                   .least_deviation = layer.optional("least_deviation", to_float).value_or(0),
                   .added_deviation = layer.optional("added_deviation", to_float).value_or(0)};
}

Operation read_group_norm(Fields& layer) {
  return GroupNorm{layer.required("groups", to_int), read_epsilon(layer)};
}

Operation read_local_response_norm(Fields& layer) {
  const LocalResponseNorm usual;
  return LocalResponseNorm{layer.required("size", to_int),
                           layer.optional("alpha", to_float).value_or(usual.alpha),
                           layer.optional("beta", to_float).value_or(usual.beta),
                           layer.optional("offset", to_float).value_or(usual.offset)};
}

template <bool below>
Operation read_adjoin(Fields& /*layer*/) {
  return Adjoin{below};
}

Operation read_literal(Fields& layer) { return Literal{layer.required("shape", to_shape)}; }

Operation read_resample(Fields& layer) {
  const Extent taps = layer.required("kernel", to_extent);
  return Resample{{taps.height, layer.required("rows", list_of(to_int))},
                  {taps.width, layer.required("columns", list_of(to_int))}};
}

Operation read_product(Fields& /*layer*/) { return MatrixProduct{}; }

std::string term_name(std::size_t index) { return "term" + std::to_string(index + 1); }

template <bool biased>
Operation read_attention(Fields& layer) {
  Attention attention{.heads = layer.required("heads", to_int),
                      .queries = layer.required("queries", to_int),
                      .keys = layer.required("keys", to_int),
                      .depth = layer.required("depth", to_int),
                      .value_depth = layer.required("value_depth", to_int),
                      .shape = layer.required("shape", to_shape),
                      .scale = layer.required("scale", to_float),
                      .biased = biased,
                      .clears_nan = layer.optional("clears_nan", to_truth).value_or(false)};
  for (std::size_t index = 0; index < attention_parts.size(); ++index) {
    attention.starts.at(index) = read_view(layer, attention_parts.at(index));
  }
  for (const float factor :
       layer.optional("term_factors", list_of(to_float)).value_or(std::vector<float>())) {
    const std::string term = term_name(attention.terms.size());
    attention.terms.push_back(
        {read_view(layer, term + "_row"), read_view(layer, term + "_key"), factor});
  }
  return attention;
}

constexpr std::array readers{
    OperationReader{"conv", read_convolution},
    OperationReader{"dense", read_dense},
    OperationReader{"max_pool", read_pooling<Pooling::Kind::max>},
    OperationReader{"average_pool", read_pooling<Pooling::Kind::average>},
    OperationReader{"sum_pool", read_pooling<Pooling::Kind::sum>},
    OperationReader{"select", read_select},
    OperationReader{"pick", read_pick},
    OperationReader{"scale", read_scale},
    OperationReader{"concat", read_concat},
    OperationReader{"pad", read_pad},
    OperationReader{"rearrange", read_rearrange},
    OperationReader{"softmax", read_softmax<false>},
    OperationReader{"log_softmax", read_softmax<true>},
    OperationReader{"layer_norm", read_layer_norm},
    OperationReader{"group_norm", read_group_norm},
    OperationReader{"local_response_norm", read_local_response_norm},
    OperationReader{"concat_rows", read_adjoin<true>},
    OperationReader{"concat_columns", read_adjoin<false>},
    OperationReader{"literal", read_literal},
    OperationReader{"resample", read_resample},
    OperationReader{"matrix_product", read_product},
    OperationReader{"attention", read_attention<false>},
    OperationReader{"biased_attention", read_attention<true>},
};

Json write(const Convolution& convolution) {
  if (convolution.pooled || !convolution.prologue.empty() || !convolution.epilogue.empty()) {
    fail("a fused graph cannot be saved");
  }
  Json layer = write_windowed("conv", convolution.window);
  layer["outputs"] = convolution.outputs;
  layer["groups"] = convolution.groups;
  return layer;
}

Json write(const Dense& dense) { return {{"op", "dense"}, {"outputs", dense.outputs}}; }

Json write(const Pooling& pooling) {
  return write_windowed(name_of(pooling_ops, pooling.kind), pooling.window);
}

Json write(const Arithmetic& arithmetic) {
  return {{"op", name_of(arithmetic_ops, arithmetic.kind)}};
}

Json write(const Scale& scale) { return {{"op", "scale"}, {"shape", write_shape(scale.shape)}}; }

Json write(const Activation& activation) {
  Json layer{{"op", name_of(activation_ops, activation.kind)}};
  if (const char* key = parameter_key(activation.kind).name) layer[key] = activation.parameter;
  return layer;
}

Json write(const Select& /*select*/) { return {{"op", "select"}}; }

Json write(const Pick& pick) { return {{"op", "pick"}, {"channels", pick.channels}}; }

Json write(const Concat& /*concat*/) { return {{"op", "concat"}}; }

Json write(const Pad& pad) {
  return {{"op", "pad"},
          {"before", pad.before},
          {"after", pad.after},
          {"mode", name_of(pad_modes, pad.mode)},
          {"value", std::isinf(pad.value) ? Json(fmt::to_string(pad.value)) : Json(pad.value)}};
}

Json write(const Rearrange& rearrange) {
  return {{"op", "rearrange"},
          {"shape", write_shape(rearrange.shape)},
          {"loops", write_loops(rearrange.view)},
          {"offset", rearrange.view.offset}};
}

Json write(const Softmax& softmax) {
  return {{"op", softmax.logarithm ? "log_softmax" : "softmax"}};
}

Json write(const Reduction& reduction) { return {{"op", name_of(reduction_ops, reduction.kind)}}; }

Json write(const LayerNorm& norm) {
  Json layer{{"op", "layer_norm"}, {"epsilon", norm.epsilon}};
  if (!norm.centred) layer["centred"] = false;
  if (norm.least_deviation != 0) layer["least_deviation"] = norm.least_deviation;
  if (norm.added_deviation != 0) layer["added_deviation"] = norm.added_deviation;
  return layer;
}

Json write(const GroupNorm& norm) {
  return {{"op", "group_norm"}, {"groups", norm.groups}, {"epsilon", norm.epsilon}};
}

Json write(const LocalResponseNorm& norm) {
  return {{"op", "local_response_norm"},
          {"size", norm.size},
          {"alpha", norm.alpha},
          {"beta", norm.beta},
          {"offset", norm.offset}};
}

Json write(const Adjoin& adjoin) {
  return {{"op", adjoin.below ? "concat_rows" : "concat_columns"}};
}

Json write(const Literal& literal) {
  return {{"op", "literal"}, {"shape", write_shape(literal.shape)}};
}

Json write(const Resample& resample) {
  return {{"op", "resample"},
          {"kernel", {resample.rows.taps, resample.columns.taps}},
          {"rows", resample.rows.starts},
          {"columns", resample.columns.starts}};
}

Json write(const MatrixProduct& /*product*/) { return {{"op", "matrix_product"}}; }

Json write(const Attention& attention) {
  Json layer{{"op", attention.biased ? "biased_attention" : "attention"},
             {"heads", attention.heads},
             {"queries", attention.queries},
             {"keys", attention.keys},
             {"depth", attention.depth},
             {"value_depth", attention.value_depth},
             {"shape", write_shape(attention.shape)},
             {"scale", attention.scale}};
  if (attention.clears_nan) layer["clears_nan"] = true;
  for (std::size_t index = 0; index < attention_parts.size(); ++index) {
    write_view(layer, attention_parts.at(index), attention.starts.at(index));
  }
  for (std::size_t index = 0; const Attention::Term& term : attention.terms) {
    layer["term_factors"].push_back(term.factor);
    write_view(layer, term_name(index) + "_row", term.rows);
    write_view(layer, term_name(index++) + "_key", term.keys);
  }
  return layer;
}

Json write(const auto& operation) { return indexing_json(operation); }

}  // namespace

Shape to_shape(const Json& value) {
  const auto [channels, height, width] = to_three_sizes(value);
  const Shape shape{channels, height, width};
  check_shape(shape);
  return shape;
}

Json write_shape(const Shape& shape) { return {shape.channels, shape.height, shape.width}; }

Operation read_operation(Fields& layer) {
  const std::string op = layer.required("op", to_text);
  std::vector<std::string_view> known;
  for (const auto list : {std::span<const OperationReader>(readers), indexing_readers()}) {
    for (const OperationReader& reader : list) {
      if (reader.op == op) return reader.read(layer);
      known.push_back(reader.op);
    }
  }
  if (const auto* found = std::ranges::find(arithmetic_ops, op); found != arithmetic_ops.end()) {
    return Arithmetic{static_cast<Arithmetic::Kind>(found - arithmetic_ops.begin())};
  }
  if (const auto* found = std::ranges::find(activation_ops, op); found != activation_ops.end()) {
    return read_activation(layer, static_cast<Activation::Kind>(found - activation_ops.begin()));
  }
  if (const auto* found = std::ranges::find(reduction_ops, op); found != reduction_ops.end()) {
    return Reduction{static_cast<Reduction::Kind>(found - reduction_ops.begin())};
  }
  fail("unknown op {}; choose from {}, {}, {}, {}", excerpt(op), fmt::join(known, ", "),
       fmt::join(arithmetic_ops, ", "), fmt::join(activation_ops, ", "),
       fmt::join(reduction_ops, ", "));
}

Json write_operation(const Operation& operation) {
  return std::visit([](const auto& alternative) { return write(alternative); }, operation);
}

}  // namespace cnn
