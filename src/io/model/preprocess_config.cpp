#include "io/model/preprocess_config.hpp"

#include <algorithm>
#include <cmath>

#include "graph/limits.hpp"
#include "io/model/image_processors.hpp"
#include "io/model/preparation_json.hpp"

namespace cnn {
namespace {

double to_config_number(const Json& value) {
  to_float(value);
  return value.get<double>();
}

/// timm keeps the same share of a picture at any input size, but for its own test size.
PreprocessConfig read_timm(Fields fields, const Shape& input) {
  const Extent trained = fields.required("input_size", to_picture_extent);
  const Extent size{input.height > 0 ? input.height : trained.height,
                    input.width > 0 ? input.width : trained.width};
  double kept = fields.optional("crop_pct", to_positive_number).value_or(0.875);
  if (size != trained && size == fields.optional("test_input_size", to_picture_extent))
    kept = fields.optional("test_crop_pct", to_positive_number).value_or(kept);
  const std::string mode = fields.optional("crop_mode", to_text).value_or("center");
  if (mode != "center" && mode != "squash")
    within("crop_mode", [&] { fail_expecting(R"("center" or "squash")", mode); });
  const std::string filter = fields.optional("interpolation", to_text).value_or("bicubic");
  return {{.fit = mode == "center" ? Fit::crop : Fit::stretch,
           .resize = before_crop(size, kept),
           .interpolation = parse_interpolation(filter),
           .sizing = Sizing{.size = size}},
          fields.required("mean", to_config_numbers),
          fields.required("std", to_config_numbers)};
}

/// Keeps the share of a picture that is cropped.
void follow_size(Preparation& preparation, Extent own, Extent size) {
  preparation.sizing = Sizing{.size = size};
  if (!preparation.resize) return;
  const double down = 1.0 * own.height / preparation.resize->height;
  const double across = 1.0 * own.width / preparation.resize->width;
  preparation.resize = {before_crop(size, down).height, before_crop(size, across).width};
}

}  // namespace

std::optional<Extent> PreprocessConfig::size() const {
  const std::optional<Sizing>& sizing = preparation.sizing;
  return sizing && sizing->rule == Sizing::Rule::fixed ? std::optional(sizing->size) : std::nullopt;
}

PreprocessConfig read_preprocess_config(const Json& root, const PreprocessTarget& target) {
  const Shape& input = target.input;
  Fields fields(root);
  for (const char* key : {"pretrained_cfg", "data_config"}) {
    if (fields.find(key) != nullptr)
      return fields.required(key, [&](const Json& part) { return read_timm(Fields(part), input); });
  }
  if (fields.find("input_size") != nullptr) return read_timm(fields, input);
  const Json* nested = fields.find("image_processor");
  PreprocessConfig config =
      read_image_processor(nested != nullptr ? *nested : root, target.model_type);
  const std::optional<Extent> own = config.size();
  if (!own) return config;
  const Extent size{input.height > 0 ? input.height : own->height,
                    input.width > 0 ? input.width : own->width};
  if (size == *own) return config;
  if (!target.resized)
    fail("it makes pictures of {}x{}, but the model takes {}x{}", own->height, own->width,
         size.height, size.width);
  follow_size(config.preparation, *own, size);
  return config;
}

PreprocessConfig parse_preprocess_config(std::string_view text, const Shape& input) {
  return read_preprocess_config(parse_json(text), {input});
}

PreprocessConfig imagenet_recipe(const Shape& input) {
  return parse_preprocess_config(
      R"({"input_size": 224, "crop_pct": 0.875, "interpolation": "bilinear",
          "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]})",
      input);
}

double to_positive_number(const Json& value) {
  if (to_config_number(value) < 1e-9) fail_expecting("a positive number", value);
  return to_config_number(value);
}

std::vector<double> to_config_numbers(const Json& value) {
  if (value.is_array() && value.empty()) fail_expecting("a number for each channel", value);
  return value.is_array() ? list_of(to_config_number)(value) : std::vector{to_config_number(value)};
}

Extent before_crop(Extent size, double kept) {
  const auto enlarged = [&](int side) {
    return static_cast<int>(std::min(std::floor(side / kept), limits::side + 1.0));
  };
  return {enlarged(size.height), enlarged(size.width)};
}

}  // namespace cnn
