#include "io/model/operation_fields.hpp"

namespace cnn {
namespace {

Padding to_padding(const Json& value) {
  if (value.is_array() && value.size() == 4) {
    return {to_int(value[0]), to_int(value[1]), to_int(value[2]), to_int(value[3])};
  }
  const auto [height, width] = to_extent(value);
  return {height, width, height, width};
}

}  // namespace

bool to_truth(const Json& value) {
  if (!value.is_boolean()) fail_expecting("true or false", value);
  return value.get<bool>();
}

Extent to_extent(const Json& value) {
  if (!value.is_array()) return {to_int(value), to_int(value)};
  if (value.size() != 2) fail_expecting("a number or [height, width]", value);
  return {to_int(value[0]), to_int(value[1])};
}

Window read_window(Fields& layer, Extent size, Extent usual_stride) {
  return {.size = size,
          .stride = layer.optional("stride", to_extent).value_or(usual_stride),
          .dilation = layer.optional("dilation", to_extent).value_or(Extent{}),
          .padding = layer.optional("padding", to_padding).value_or(Padding{})};
}

Json write_windowed(std::string_view op, const Window& window) {
  const auto& [size, stride, dilation, padding] = window;
  return {{"op", op},
          {"kernel", {size.height, size.width}},
          {"stride", {stride.height, stride.width}},
          {"dilation", {dilation.height, dilation.width}},
          {"padding", {padding.top, padding.left, padding.bottom, padding.right}}};
}

View::Axis to_loop(const Json& value) {
  if (!value.is_array() || value.size() != 2) fail_expecting("[size, stride]", value);
  return {to_int(value[0]), to_int(value[1])};
}

Json write_loops(const View& view) {
  Json loops = Json::array();
  for (const auto [size, stride] : view.axes) loops.push_back({size, stride});
  return loops;
}

View read_view(Fields& layer, const std::string& part) {
  return {layer.required(part + "_loops", list_of(to_loop)),
          layer.optional(part + "_offset", to_int).value_or(0)};
}

void write_view(Json& layer, const std::string& part, const View& view) {
  layer[part + "_loops"] = write_loops(view);
  layer[part + "_offset"] = view.offset;
}

}  // namespace cnn
