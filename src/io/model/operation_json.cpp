#include "io/model/operation_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "graph/check.hpp"
#include "io/file/text.hpp"

namespace cnn {
namespace {

// In the order of their enumerations.
constexpr std::array arithmetic_ops{"add", "subtract", "multiply", "divide"};
constexpr std::array activation_ops{"identity", "leaky_relu", "sigmoid",
                                    "tanh",     "hard_swish", "reciprocal"};
constexpr std::array pad_modes{"constant", "edge", "reflect", "wrap"};

const char* name_of(const auto& names, auto kind) {
  return names.at(static_cast<std::size_t>(kind));
}

std::array<int, 3> to_three_sizes(const Json& value) {
  const std::vector<int> sizes = list_of(to_int)(value);
  if (sizes.size() != 3) fail_expecting("[channels, height, width]", value);
  return {sizes[0], sizes[1], sizes[2]};
}

Pad::Mode to_pad_mode(const Json& value) {
  const auto* found = std::ranges::find(pad_modes, to_text(value));
  if (found == pad_modes.end())
    fail_expecting(fmt::format("{}", fmt::join(pad_modes, " or ")), value);
  return static_cast<Pad::Mode>(found - pad_modes.begin());
}

Extent to_extent(const Json& value) {
  if (!value.is_array()) return {to_int(value), to_int(value)};
  if (value.size() != 2) fail_expecting("a number or [height, width]", value);
  return {to_int(value[0]), to_int(value[1])};
}

Padding to_padding(const Json& value) {
  if (value.is_array() && value.size() == 4) {
    return {to_int(value[0]), to_int(value[1]), to_int(value[2]), to_int(value[3])};
  }
  const auto [height, width] = to_extent(value);
  return {height, width, height, width};
}

Window read_window(Fields& layer, Extent size, Extent usual_stride) {
  return {.size = size,
          .stride = layer.optional("stride", to_extent).value_or(usual_stride),
          .dilation = layer.optional("dilation", to_extent).value_or(Extent{}),
          .padding = layer.optional("padding", to_padding).value_or(Padding{})};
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

Operation read_concat(Fields& /*layer*/) { return Concat{}; }

Operation read_pad(Fields& layer) {
  return Pad{.before = layer.required("before", to_three_sizes),
             .after = layer.required("after", to_three_sizes),
             .mode = layer.optional("mode", to_pad_mode).value_or(Pad::Mode::constant),
             .value = layer.optional("value", to_float).value_or(0)};
}

View::Axis to_loop(const Json& value) {
  if (!value.is_array() || value.size() != 2) fail_expecting("[size, stride]", value);
  return {to_int(value[0]), to_int(value[1])};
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

Operation read_activation(Fields& layer, Activation::Kind kind) {
  if (kind != Activation::Kind::leaky_relu) return Activation{kind};
  return Activation{kind, layer.optional("slope", to_float).value_or(0.01F)};
}

struct OperationReader {
  std::string_view op;
  Operation (*read)(Fields&);
};

constexpr std::array readers{
    OperationReader{"conv", read_convolution},
    OperationReader{"dense", read_dense},
    OperationReader{"max_pool", read_pooling<Pooling::Kind::max>},
    OperationReader{"average_pool", read_pooling<Pooling::Kind::average>},
    OperationReader{"scale", read_scale},
    OperationReader{"concat", read_concat},
    OperationReader{"pad", read_pad},
    OperationReader{"rearrange", read_rearrange},
    OperationReader{"softmax", read_softmax<false>},
    OperationReader{"log_softmax", read_softmax<true>},
};

Json write_windowed(std::string_view op, const Window& window) {
  const auto& [size, stride, dilation, padding] = window;
  return {{"op", op},
          {"kernel", {size.height, size.width}},
          {"stride", {stride.height, stride.width}},
          {"dilation", {dilation.height, dilation.width}},
          {"padding", {padding.top, padding.left, padding.bottom, padding.right}}};
}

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
  return write_windowed(pooling.kind == Pooling::Kind::max ? "max_pool" : "average_pool",
                        pooling.window);
}

Json write(const Arithmetic& arithmetic) {
  return {{"op", name_of(arithmetic_ops, arithmetic.kind)}};
}

Json write(const Scale& scale) { return {{"op", "scale"}, {"shape", write_shape(scale.shape)}}; }

Json write(const Activation& activation) {
  Json layer{{"op", name_of(activation_ops, activation.kind)}};
  if (activation.kind == Activation::Kind::leaky_relu) layer["slope"] = activation.slope;
  return layer;
}

Json write(const Concat& /*concat*/) { return {{"op", "concat"}}; }

Json write(const Pad& pad) {
  return {{"op", "pad"},
          {"before", pad.before},
          {"after", pad.after},
          {"mode", name_of(pad_modes, pad.mode)},
          {"value", pad.value}};
}

Json write(const Rearrange& rearrange) {
  Json loops = Json::array();
  for (const auto [size, stride] : rearrange.view.axes) loops.push_back({size, stride});
  return {{"op", "rearrange"},
          {"shape", write_shape(rearrange.shape)},
          {"loops", loops},
          {"offset", rearrange.view.offset}};
}

Json write(const Softmax& softmax) {
  return {{"op", softmax.logarithm ? "log_softmax" : "softmax"}};
}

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
  for (const OperationReader& reader : readers) {
    if (reader.op == op) return reader.read(layer);
    known.push_back(reader.op);
  }
  if (const auto* found = std::ranges::find(arithmetic_ops, op); found != arithmetic_ops.end()) {
    return Arithmetic{static_cast<Arithmetic::Kind>(found - arithmetic_ops.begin())};
  }
  if (const auto* found = std::ranges::find(activation_ops, op); found != activation_ops.end()) {
    return read_activation(layer, static_cast<Activation::Kind>(found - activation_ops.begin()));
  }
  fail("unknown op {}; choose from {}, {}, {}", excerpt(op), fmt::join(known, ", "),
       fmt::join(arithmetic_ops, ", "), fmt::join(activation_ops, ", "));
}

Json write_operation(const Operation& operation) {
  return std::visit([](const auto& alternative) { return write(alternative); }, operation);
}

}  // namespace cnn
