#include "io/operation_json.hpp"

#include <fmt/format.h>

#include <array>

#include "io/text.hpp"

namespace cnn {
namespace {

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

Operation read_add(Fields& /*layer*/) { return Add{}; }

struct OperationReader {
  std::string_view op;
  Operation (*read)(Fields&);
};

constexpr std::array readers{
    OperationReader{"conv", read_convolution},
    OperationReader{"dense", read_dense},
    OperationReader{"max_pool", read_pooling<Pooling::Kind::max>},
    OperationReader{"average_pool", read_pooling<Pooling::Kind::average>},
    OperationReader{"add", read_add},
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
  if (convolution.pooled) fail("a fused graph cannot be saved");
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

Json write(const Add& /*add*/) { return {{"op", "add"}}; }

}  // namespace

Operation read_operation(Fields& layer) {
  const std::string op = layer.required("op", to_text);
  std::vector<std::string_view> known;
  for (const OperationReader& reader : readers) {
    if (reader.op == op) return reader.read(layer);
    known.push_back(reader.op);
  }
  fail("unknown op {}; choose from {}", excerpt(op), fmt::join(known, ", "));
}

Json write_operation(const Operation& operation) {
  return std::visit([](const auto& alternative) { return write(alternative); }, operation);
}

}  // namespace cnn
