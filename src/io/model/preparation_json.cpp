#include "io/model/preparation_json.hpp"

#include <fmt/ranges.h>

#include <array>

#include "graph/limits.hpp"

namespace cnn {
namespace {

constexpr std::array fit_names{"stretch", "crop", "letterbox", "unstated"};
constexpr std::array sizing_names{"fixed", "shorter_side", "least_scaling"};

template <class Enum, const auto& names>
Enum to_named(const Json& value) {
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (value == names[index]) return static_cast<Enum>(index);
  }
  fail_expecting(fmt::format("one of {}", fmt::join(names, ", ")), value);
}

Sizing to_sizing(const Json& object) {
  Fields fields(object);
  const Sizing sizing{fields.required("rule", to_named<Sizing::Rule, sizing_names>),
                      fields.required("size", to_picture_extent),
                      fields.optional("longest", to_picture_side).value_or(0),
                      fields.optional("multiple", to_picture_side).value_or(1)};
  fields.refuse_others();
  return sizing;
}

Json write_sizing(const Sizing& sizing) {
  Json object{{"rule", sizing_names.at(static_cast<std::size_t>(sizing.rule))},
              {"size", {sizing.size.height, sizing.size.width}},
              {"multiple", sizing.multiple}};
  if (sizing.longest > 0) object["longest"] = sizing.longest;
  return object;
}

std::uint8_t to_grey_level(const Json& value) {
  const int level = to_int(value);
  if (level < 0 || level > 255) fail_expecting("a level from 0 to 255", value);
  return static_cast<std::uint8_t>(level);
}

}  // namespace

int to_picture_side(const Json& value) {
  const int side = to_int(value);
  if (side < 1 || side > limits::side)
    fail_expecting(fmt::format("a size from 1 to {}", limits::side), value);
  return side;
}

Extent to_picture_extent(const Json& value) {
  if (value.is_object()) {
    Fields sides(value);
    return {sides.required("height", to_picture_side), sides.required("width", to_picture_side)};
  }
  if (!value.is_array()) return {to_picture_side(value), to_picture_side(value)};
  if (value.size() != 2 && value.size() != 3) fail_expecting("[height, width]", value);
  return {to_picture_side(value[value.size() - 2]), to_picture_side(value.back())};
}

bool to_switch(const Json& value) {
  if (!value.is_boolean()) fail_expecting("true or false", value);
  return value.get<bool>();
}

Preparation read_preparation(const Json& object) {
  Fields fields(object);
  Preparation preparation;
  preparation.fit = fields.optional("fit", to_named<Fit, fit_names>).value_or(preparation.fit);
  preparation.resize = fields.optional("resize", to_picture_extent);
  preparation.interpolation = fields.optional(
      "interpolation", [](const Json& name) { return parse_interpolation(to_text(name)); });
  preparation.bgr = fields.optional("bgr", to_switch).value_or(false);
  preparation.fill = fields.optional("fill", to_grey_level).value_or(preparation.fill);
  preparation.crop_rounds_down = fields.optional("crop_rounds_down", to_switch).value_or(false);
  preparation.sizing = fields.optional("sizing", to_sizing);
  preparation.obstacle = fields.optional("obstacle", to_text).value_or("");
  fields.refuse_others();
  return preparation;
}

Json write_preparation(const Preparation& preparation) {
  const auto& [fit, resize, interpolation, bgr, fill, crop_rounds_down, sizing, obstacle] =
      preparation;
  Json object{{"fit", fit_names.at(static_cast<std::size_t>(fit))},
              {"bgr", bgr},
              {"fill", fill},
              {"crop_rounds_down", crop_rounds_down}};
  if (resize) object["resize"] = {resize->height, resize->width};
  if (interpolation) object["interpolation"] = std::string(to_string(*interpolation));
  // A stored model's size is fixed, so a sizing only tells which pictures an unstated fit takes.
  if (fit == Fit::unstated && sizing) object["sizing"] = write_sizing(*sizing);
  if (fit == Fit::unstated && !obstacle.empty()) object["obstacle"] = obstacle;
  return object;
}

}  // namespace cnn
